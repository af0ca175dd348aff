// Features and segments, worst first. The open row is the one in the address.

const matches = (name, { filter = "" }) => name.toLowerCase().includes(filter.toLowerCase());

let held = { scope: null, places: new Map() };

// Rows keep their order while the reader is among them, however their scores change.
function heldInPlace(features, here) {
  const scope = href({ ...here, feature: "", filter: "" });
  const reading = here.feature || document.activeElement.closest(".rows");
  if (features.length && (scope !== held.scope || !reading))
    held = { scope, places: new Map(features.map((f, i) => [f.name, i])) };
  const place = (f) => held.places.get(f.name) ?? features.length;
  return features.toSorted((a, b) => place(a) - place(b));
}

function Features({ view, here, features }) {
  const ordered = heldInPlace(features, here);
  const flaggedOutOfPlace = features.some((f, i) => f.level !== "ok" && f !== ordered[i]);
  const matching = ordered.filter((f) => matches(f.name, here));
  const [some, more] = limited("features", matching, 25, (f) => f.name === here.feature);
  const search = (event) => go({ ...here, filter: event.target.value }, { replace: true });
  const aside = html`<div class="legend">
    ${flaggedOutOfPlace && html`<button onClick=${() => ((held.scope = null), draw())}>Sort again</button>`}
    ${here.segment && html`<${Link} to=${{ ...here, segment: "" }}>All traffic<//>`}
    <span><i class="key expected" />${view.sides[0]}</span><span><i class="key live" />${view.sides[1]}</span>
    <input type="search" placeholder="Find a feature" aria-label="Find a feature"
      value=${here.filter ?? ""} onInput=${search} />
  </div>`;
  const impact = features.some((f) => f.impact != null);
  const columns = ["worst first", "distribution", "PSI / threshold", impact ? "impact" : "", "finding"];
  const nothing = features.length ? "No feature has such a name." : "There are no scores.";
  return html`<${Card} kind="features" title=${here.segment ? `Features in ${here.segment}` : "Features"} aside=${aside}>
    <div class="columns" aria-hidden="true">${columns.map((name) => html`<span>${name}</span>`)}</div>
    <div class="rows">
      ${some.map((f) => html`<${Feature} key=${f.name} view=${view} here=${here} feature=${f} />`)}
    </div>
    ${more}${!matching.length && html`<p class="quiet">${nothing}</p>`}
  <//>`;
}

function Feature({ view, here, feature }) {
  const { name, level, psi, limit, finding, kind, impact } = feature;
  const open = name === here.feature;
  const toggle = () => go({ ...here, feature: open ? "" : name });
  return html`<div class="feature ${tone(level)} ${open ? "open" : ""}">
    <button class="summary" aria-expanded=${open} onClick=${toggle}>
      <span class="name">
        <${Mark} status=${level} />
        <span><b>${name}</b>${feature.prediction && html`<span class="tag">prediction</span>`}</span>
      </span>
      ${feature.bins ? html`<${Histogram} ...${feature} />` : html`<span />`}
      <span class="psi"><b>${score(psi)}</b><small> / ${limit}</small></span>
      <span class="impact">${impact != null && score(impact)}</span>
      <span class="finding">${kind && html`<span class="tag">${kind}</span>`}${finding}</span>
    </button>
    ${open && html`<div class="detail">
      ${feature.bins && html`<${Bins} view=${view} feature=${feature} />`}
      <${Notes} history=${!here.segment && view.history} feature=${feature} />
    </div>`}
  </div>`;
}

function shares({ expected, counts }) {
  const events = sum(counts);
  const live = counts.map((n) => n / (events || 1));
  return { events, live, top: most([...expected, ...live]) || 1 };
}

function Histogram({ expected, counts }) {
  const { live, top } = shares({ expected, counts });
  const bars = (side, x) =>
    side.map((share, i) => `M${i + x} 1h.38v${(-share / top).toFixed(3)}h-.38z`).join("");
  return html`<svg class="histogram" viewBox="0 0 ${Math.max(live.length, 6)} 1" preserveAspectRatio="none" aria-hidden="true">
    <path class="expected" d=${bars(expected, 0)} /><path class="live" d=${bars(live, 0.4)} />
  </svg>`;
}

function Bins({ view, feature }) {
  const { bins, expected, counts, terms, psi, level } = feature;
  const { events, live, top } = shares(feature);
  const rows = bins.map(
    (label, i) =>
      html`<tr class=${level !== "ok" && terms[i] >= psi / 4 ? "leading" : ""}>
        <th scope="row">${label}</th>
        <td class="pair"><${Bar} kind="expected" share=${expected[i] / top} /><${Bar} kind="live" share=${live[i] / top} /></td>
        <td>${percent(expected[i], 2)}</td><td>${percent(live[i], 2)}</td>
        <td>${count(counts[i])}</td><td>${terms[i].toFixed(4)}</td>
      </tr>`,
  );
  return html`<${Table} kind="bins" header=${["bin", "share", ...view.sides, "events", "PSI"]}>
    ${rows}
    <tr class="total">
      <th scope="row">total</th><td class="pair" /><td>100.00%</td><td>100.00%</td>
      <td>${count(events)}</td><td>${psi.toFixed(4)}</td>
    </tr>
  <//>`;
}

function Notes({ history, feature }) {
  const past = history?.places?.length > 1 && history.features.find((f) => f.name === feature.name);
  return html`<div class="notes">
    <${Status} status=${feature.level} />
    <p>${sentence(feature.reason)}.</p>
    <${Facts} facts=${feature.facts ?? []} />
    ${past && html`<h3>PSI over time, peak ${score(most(past.psi))}</h3>
      <div class="spark"><${Line} history=${history} values=${past.psi} limits=${past.threshold} from=${0} /></div>`}
  </div>`;
}

// On paper every feature is open.
const PrintedFeatures = ({ view, features }) =>
  features.map(
    (f) =>
      html`<div class="printed">
        <h3>${f.name}${f.prediction && " (prediction)"}<${Status} status=${f.level} /></h3>
        <p>PSI ${f.psi.toFixed(4)}${f.band && ` (${f.band})`}, threshold ${f.limit}${f.level !== "ok" && `: ${f.finding}`}</p>
        ${f.bins && html`<${Bins} view=${view} feature=${f} />`}
      </div>`,
  );

function Segments({ here, segments }) {
  const rows = segments.map(
    ({ name, status, events, text }) =>
      html`<tr key=${name}>
        <th scope="row">
          <${Link} to=${{ ...here, segment: name, feature: "" }} aria-current=${name === here.segment}>${name}<//>
        </th>
        <td><${Status} status=${status} /></td><td>${count(events)}</td><td class="text">${text}</td>
      </tr>`,
  );
  const aside = html`<span class="quiet">each against its own part of the baseline</span>`;
  return html`<${Card} title="Segments" aside=${aside}>
    <${Table} kind="list segments" header=${["segment", "verdict", "events", "finding"]}>${rows}<//>
  <//>`;
}
