// Verdicts, the AUC and the worst features' PSI on one axis of windows.

const HEAT_ROWS = 10;
const MOST_CELLS = 240; // beyond it a cell stands for several windows, and shows their worst
const HEAT = ["none", "h0", "h1", "h2", "h3", "h4", "hot"];

function heatRow(length, levelOf) {
  const cells = Math.min(length, MOST_CELLS);
  const levels = new Array(cells).fill(0);
  for (let i = 0; i < length; i++) {
    const cell = Math.floor((i * cells) / length);
    levels[cell] = Math.max(levels[cell], levelOf(i));
  }
  const kind = cells <= 120 ? "heat spaced" : "heat";
  return div(
    kind,
    levels.map((level) => el("i", { class: HEAT[level] })),
  );
}

function featureLevel({ psi, threshold, skewed }, i) {
  if (psi[i] == null) return 0;
  return skewed[i] ? 6 : 1 + Math.min(4, Math.floor((5 * psi[i]) / threshold[i]) || 0);
}

function historyCard(view, selected, select) {
  const { end, events, status, auc, auc_threshold, features } = view.history;
  const length = end.length;
  const shown = features.slice(0, HEAT_ROWS);
  const when = (i) => (end[i] ? `${instant(end[i])} UTC` : `window ${count(i + 1)}`);
  const at = (i) => `${(100 * (i + 0.5)) / length}%`;
  const row = (name, chart) => div("row", el("span", { title: name }, name), chart);

  const tip = div("tip");
  const indexAt = (event) => {
    const box = overlay.getBoundingClientRect();
    const index = Math.floor(((event.clientX - box.left) / box.width) * length);
    return Math.max(0, Math.min(length - 1, index));
  };
  const showTip = (event) => {
    const i = indexAt(event);
    const pairs = [
      ["events", count(events[i])],
      ["AUC", auc[i]?.toFixed(2) ?? "–"],
      ...shown.map((feature) => [feature.name, score(feature.psi[i])]),
    ];
    tip.replaceChildren(
      el("b", {}, dot(status[i]), `to ${when(i)}`),
      ...pairs.map(([name, value]) => div("", span("name", name), value)),
    );
    tip.style.left = at(i);
    tip.classList.toggle("left", i > length / 2);
  };
  const overlay = el(
    "div",
    { class: "overlay", onpointermove: showTip, onclick: (event) => select?.(indexAt(event)) },
    select && el("i", { class: "cursor", style: { left: at(selected) } }),
    tip,
  );

  const verdictLevel = (i) => ({ ok: 1, skewed: 6 })[status[i]] ?? 0;
  const ticks = [...new Set([0, 0.5, 1].map((part) => Math.round(part * (length - 1))))];
  return card(
    "History",
    select ? stepper(status, selected, select) : heatLegend(),
    div(
      select ? "history choosing" : "history",
      row("verdict", div("verdicts", heatRow(length, verdictLevel))),
      most(auc) > 0 && row("classifier AUC", div("auc", line(auc, auc_threshold, 0.4, 1))),
      shown.map((f) =>
        row(
          f.name,
          heatRow(length, (i) => featureLevel(f, i)),
        ),
      ),
      overlay,
    ),
    div(
      "history",
      row(
        "",
        div(
          "ticks",
          ticks.map((i) => span("", when(i))),
        ),
      ),
    ),
    select && heatLegend(),
  );
}

function heatLegend() {
  const swatches = (kinds) =>
    span(
      "heat",
      kinds.map((kind) => el("i", { class: kind })),
    );
  return div(
    "legend",
    span("", swatches(HEAT.slice(1, 6)), "PSI, up to its threshold"),
    span("", swatches(["hot"]), "skewed"),
  );
}

function stepper(status, selected, select) {
  const onset = (i) => status[i] === "skewed" && status[i - 1] !== "skewed";
  const button = (id, label, index) =>
    el("button", { id, disabled: !(index in status), onclick: () => select(index) }, label);
  return div(
    "stepper",
    button("earlier", "← Earlier", selected - 1),
    button("later", "Later →", selected + 1),
    button(
      "next-skew",
      "Next skew",
      status.findIndex((_, i) => i > selected && onset(i)),
    ),
  );
}
