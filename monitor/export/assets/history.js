// What happened and when: the incidents, and the scores on one axis of windows.

const BARS_ACROSS = 300; // a flagged window is drawn at least this part of the chart wide
const HEIGHTS = { bad: 1, drift: 0.7 }; // so that height says what colour does

function Incidents({ view, here }) {
  const [some, more] = limited("incidents", view.incidents, 5);
  const rows = some.map(
    ({ level, what, feature, segment, text, from, to, at }) =>
      html`<tr key=${[level, what, from, at].join("\n")}>
        <th scope="row"><${Link} to=${{ ...here, at, segment, feature, filter: "" }}>${what}<//></th>
        <td><${Status} status=${level} /></td>
        <td class="when">${from}</td>
        <td class="when">${to ? html`<span class="to">${to}</span>` : html`<b>ongoing</b>`}</td>
        <td class="text">${text}</td>
      </tr>`,
  );
  const aside = html`<span class="quiet">${view.history.zone}</span>`;
  return html`<${Card} title="Incidents" aside=${aside}>
    <${Table} kind="list incidents" header=${["what", "verdict", "from", "to", "at its worst"]}>${rows}<//>
    ${more}
  <//>`;
}

// One bar for each window. `bar(i)` gives its tone and height, or null for no verdict.
function Strip({ history: { places, width }, bar }) {
  const paths = {};
  places.forEach((x, i) => {
    const [kind, height] = bar(i) ?? ["unscored", 0.12];
    const wide = width > 150 ? 1 : 0.88;
    const across = kind in HEIGHTS ? Math.max(wide, width / BARS_ACROSS) : wide;
    paths[kind] = `${paths[kind] ?? ""}M${x + (1 - across) / 2} 1h${across}v${-height}h${-across}z`;
  });
  const order = ["unscored", "none", "calm", "good", "drift", "bad"].filter((kind) => paths[kind]);
  return html`<svg class="strip" viewBox="0 0 ${width} 1" preserveAspectRatio="none" aria-hidden="true">
    ${order.map((kind) => html`<path key=${kind} class=${kind} d=${paths[kind]} />`)}
  </svg>`;
}

function verdictBar(history, i) {
  const kind = history.levels[i] && tone(history.levels[i]);
  return kind && [kind, HEIGHTS[kind] ?? 0.35];
}

function featureBar({ names }, { psi, threshold, level }, i) {
  if (psi[i] == null) return null;
  const kind = tone(names[level[i]]);
  if (kind in HEIGHTS) return [kind, HEIGHTS[kind]];
  return ["calm", 0.08 + 0.4 * Math.min(1, psi[i] / threshold[i] || 0)];
}

function History({ view, here, selected }) {
  const { history } = view;
  const { places, width, periods, levels, events } = history;
  const last = places.length - 1;
  // A report goes to the window that is picked. The live page only reads its figures out.
  const picked = LIVE ? periods.lastIndexOf(state.picked) : selected;
  const chosen = picked < 0 ? last : picked;
  const at = state.hovered == null ? chosen : Math.min(state.hovered, last);
  const pick = (i) => {
    state.hovered = null;
    if (!LIVE) return go({ ...here, at: i + 1 });
    state.picked = i < last && periods[i];
    draw();
  };
  const under = (event) => {
    const box = event.currentTarget.getBoundingClientRect();
    const x = (width * (event.clientX - box.left)) / box.width;
    return Math.max(0, places.findLastIndex((place) => place <= x));
  };
  const hover = (i) => i !== state.hovered && ((state.hovered = i), draw());
  const along = (x) => `${(100 * x) / width}%`;
  const step = (label, i) =>
    html`<button aria-disabled=${!(i in places)} onClick=${() => i in places && pick(i)}>${label}</button>`;
  const onsets = view.incidents.map((incident) => incident.at - 1).filter((i) => i > chosen);
  const stepper = html`<div class="stepper">
    ${step("← Earlier", chosen - 1)}${step("Later →", chosen + 1)}
    ${!LIVE && step("Next incident", onsets.reduce((a, b) => Math.min(a, b), Infinity))}
  </div>`;

  const row = (name, chart, value, kind = "") =>
    html`<div class="row ${kind}" key=${kind + name}><span>${name}</span>${chart}<span>${value}</span></div>`;
  const matching = history.features.filter((f) => matches(f.name, here));
  const [features, more] = limited("rows", matching, 8, (f) => f.name === here.feature);
  const ticks = [...new Set([0, 1, 2, 3, 4].map((part) => Math.round((part * last) / 4)))];
  return html`<${Card} title="History" aside=${stepper}>
    <p class="readout">
      <${Status} status=${levels[at] ?? "not_scored"} /><span>${periods[at]}</span>
      <span class="quiet">${count(events[at])} events</span>
    </p>
    <div class="history">
      ${row("verdict", html`<${Strip} history=${history} bar=${(i) => verdictBar(history, i)} />`, "", "verdicts")}
      ${history.lines.map((line) =>
        row(line.name, html`<${Line} history=${history} ...${line} />`, figure(line.values[at]), "tall"),
      )}
      ${features.map((f) =>
        row(f.name, html`<${Strip} history=${history} bar=${(i) => featureBar(history, f, i)} />`, score(f.psi[at])),
      )}
      <div class="overlay" onClick=${(event) => pick(under(event))} onPointerLeave=${() => hover(null)}
        onPointerMove=${(event) => event.pointerType === "mouse" && hover(under(event))}>
        ${history.gaps.map(([x, wide]) => html`<i class="gap" style=${{ left: along(x), width: along(wide) }} />`)}
        <i class="cursor" style=${{ left: along(places[at]), width: along(1) }} />
      </div>
    </div>
    <div class="ticks">
      ${ticks.map((i) => html`<span style=${{ left: along(places[i] + 0.5) }}><span>${history.ticks[i]}</span></span>`)}
    </div>
    <footer>
      ${more}
      ${history.left_out > 0 && html`<span class="quiet">${count(history.left_out)} calmer features are listed below.</span>`}
      <div class="legend">
        ${Object.entries({ calm: "PSI, up to its threshold", drift: "skewed", bad: "broken or degraded", gap: "no data" }).map(
          ([kind, meaning]) => html`<span><i class="key ${kind}" />${meaning}</span>`,
        )}
      </div>
    </footer>
  <//>`;
}

// On paper, where no window can be picked.
function AllWindows({ view: { history, windows } }) {
  const rows = history.periods.map(
    (period, i) =>
      html`<tr>
        <th scope="row">${period}</th>
        <td><${Status} status=${history.levels[i] ?? "not_scored"} /></td>
        <td>${count(history.events[i])}</td>
        <td class="text">${windows[i].headline}</td>
      </tr>`,
  );
  return html`<${Card} title="Windows">
    <${Table} kind="list" header=${["window", "verdict", "events", "summary"]}>${rows}<//>
  <//>`;
}
