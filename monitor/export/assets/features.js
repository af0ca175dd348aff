// Features, worst first. A row's bins are drawn only once it is opened.

const FIRST_ROWS = 25;
const MORE_ROWS = 200;

// What the reader has done, kept across redrawing.
const reader = { opened: new Map(), filter: "", rows: FIRST_ROWS };

function folding(key, openAtFirst, kind, summary, body) {
  const node = el("details", { class: kind }, el("summary", { id: `row ${key}` }, summary));
  const draw = () => node.children.length === 1 && node.append(body());
  node.open = reader.opened.get(key) ?? openAtFirst;
  if (node.open) draw();
  node.firstChild.addEventListener("click", () => {
    reader.opened.set(key, !node.open);
    draw();
  });
  return node;
}

function featuresCard(view, features, wanted) {
  const list = div("features");
  const first = features.find((f) => f.name === wanted) ?? features[0];
  const draw = () => {
    const matching = features.filter((f) => f.name.toLowerCase().includes(reader.filter));
    const shown = matching.filter((f, i) => i < reader.rows || f === first);
    const open = (f) => f === first && (f.level !== "ok" || f.name === wanted);
    list.replaceChildren(...shown.map((f) => featureRow(view, f, "", open(f))));
    const left = matching.length - shown.length;
    const more = () => ((reader.rows += MORE_ROWS), draw());
    if (left) list.append(el("button", { onclick: more }, `Show more (${count(left)} left)`));
    if (!matching.length) list.append(el("p", { class: "quiet" }, "No feature has such a name."));
  };
  const search = el("input", {
    id: "search",
    type: "search",
    placeholder: "Find a feature",
    "aria-label": "Find a feature",
    value: reader.filter,
    oninput: () => ((reader.filter = search.value.toLowerCase()), draw()),
  });
  draw();
  const columns = ["worst first", "distribution", "", "PSI / threshold", "finding"];
  const header = div(
    "columns",
    columns.map((name) => span("", name)),
  );
  return card("Features", div("legend", sidesLegend(view), search), header, list);
}

const sidesLegend = (view) =>
  ["expected", "live"].map((kind, i) => span("", el("i", { class: `key ${kind}` }), view.sides[i]));

function featureRow(view, feature, segment, open) {
  const { name, level, psi, threshold } = feature;
  const summary = [
    span(
      "name",
      dot(level),
      el("b", { title: name }, name),
      feature.prediction && span("tag", "prediction"),
    ),
    feature.bins ? histogram(feature) : span(""),
    span("meter", bar(level, psi / threshold / 2)),
    span("psi", el("b", {}, score(psi)), el("small", {}, ` / ${limit(threshold)}`)),
    level === "ok"
      ? span("diagnosis quiet", psi >= 0.1 && feature.bins ? feature.reason : band(psi))
      : span("diagnosis", feature.diagnosis),
  ];
  const history = !segment && view.history?.features.find((f) => f.name === name);
  const body = () =>
    div("detail", feature.bins && binTable(view, feature), notes(feature, history));
  return folding(JSON.stringify([segment, name]), open, `feature ${level}`, summary, body);
}

// Each bin as [label, expected, live, events, share of the PSI], without those empty on both sides.
function binsOf({ bins, expected, counts, shares }) {
  const events = sum(counts);
  return bins
    .map((label, i) => [label, expected[i], counts[i] / events, counts[i], shares[i]])
    .filter(([, expected, live]) => expected || live);
}

const tallest = (bins) => most(bins.flatMap(([, expected, live]) => [expected, live]));

function histogram(feature) {
  const bins = binsOf(feature);
  const top = tallest(bins);
  const bars = (side, x) =>
    bins.map((bin, i) => `M${i + x} 1h.38v${(-bin[side] / top).toFixed(3)}h-.38z`).join("");
  return svg(
    "svg",
    {
      class: "histogram",
      viewBox: `0 0 ${Math.max(bins.length, 6)} 1`,
      preserveAspectRatio: "none",
    },
    svg("path", { class: "expected", d: bars(1, 0) }),
    svg("path", { class: "live", d: bars(2, 0.4) }),
  );
}

function binTable(view, feature) {
  const bins = binsOf(feature);
  const top = tallest(bins);
  const rows = bins.map(([label, expected, live, events, share]) =>
    el(
      "tr",
      { class: share >= 0.25 && feature.level !== "ok" && "leading" },
      el("th", { scope: "row", title: label }, label),
      el("td", { class: "pair" }, bar("expected", expected / top), bar("live", live / top)),
      el("td", {}, percent(expected)),
      el("td", {}, percent(live)),
      el("td", {}, count(events)),
      el("td", {}, span("share", span("track", bar("", share)), `${Math.round(100 * share)}%`)),
    ),
  );
  const header = ["bin", "", ...view.sides, "events", "share of PSI"];
  return table("bins", header, rows);
}

function table(kind, header, rows) {
  const head = el(
    "thead",
    {},
    el(
      "tr",
      {},
      header.map((name) => el("th", {}, name)),
    ),
  );
  return div("scroll", el("table", { class: kind }, head, el("tbody", {}, rows)));
}

function notes(feature, history) {
  const { psi, level, reason, below, above } = feature;
  const top = history && most([...history.psi, ...history.threshold]) * 1.1;
  return el(
    "aside",
    {},
    el("h3", {}, `${sentence(band(psi))} PSI, ${level === "ok" ? "not skewed" : "skewed"}`),
    el("p", {}, `${sentence(reason)}.`),
    below > 0 && el("p", {}, `${percent(below)} below the expected range.`),
    above > 0 && el("p", {}, `${percent(above)} above the expected range.`),
    history?.psi?.length > 1 && [
      el("h3", {}, `PSI over time, peak ${score(most(history.psi))}`),
      div("spark", line(history.psi, history.threshold, 0, top)),
    ],
  );
}

function segmentsCard(view, segments) {
  const rows = segments.map(({ name, events, skewed, features }, i) => {
    const status = skewed ? "skewed" : features.length ? "ok" : "too_few_events";
    const summary = [
      span("name", dot(status), el("b", { title: name }, name)),
      span("quiet", `${count(events)} events`),
      span("diagnosis", skewed ? `${count(skewed)} skewed` : words(status)),
    ];
    const body = () =>
      div(
        "features",
        features.map((f) => featureRow(view, f, name, false)),
      );
    return folding(
      JSON.stringify([name]),
      i === 0 && skewed > 0,
      `segment ${status}`,
      summary,
      body,
    );
  });
  return card("Segments", span("quiet", "each against its own training rows"), rows);
}
