// The overview, and the cards that sum up one window.

const Facts = ({ facts }) =>
  html`<dl>${facts.map(([name, value]) => html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>`;

function Overview({ overview: { noun, status, headline, rows } }) {
  const [some, more] = limited(noun, rows, 100);
  const list = some.map(
    ({ name, to, status, text, aside }) =>
      html`<tr key=${name}>
        <th scope="row"><${Link} to=${to}>${name}<//></th>
        <td><${Status} status=${status} /></td>
        <td class="text">${text}</td><td class="when">${aside}</td>
      </tr>`,
  );
  const header = [noun.slice(0, -1), "verdict", "finding", LIVE ? "since" : "rows"];
  return html`
    <section class="card verdict ${tone(status)}">
      <${Status} status=${status} />
      <h1 tabindex="-1">${state.lostAt ? "skewd is not answering" : headline}</h1>
    </section>
    <${Card} title=${sentence(noun)} aside=${html`<span class="quiet">worst first</span>`}>
      <${Table} kind="list overview" header=${header}>${list}<//>${more}
    <//>`;
}

function Verdict({ shown, here }) {
  const { status, headline, findings = [], notes = [], facts = [] } = shown;
  const [some, more] = limited("findings", findings, 4);
  const line = ({ level, what, feature, segment, text }) =>
    html`<li key=${what ?? text}>
      ${level && html`<${Mark} status=${level} />`}
      <span>
        ${what && html`<${Link} to=${{ ...here, segment, feature, filter: "" }}>${what}<//>${": "}`}${text}
      </span>
    </li>`;
  return html`<section class="card verdict ${tone(status)}">
    <${Status} status=${status} />
    <h2>${state.lostAt ? "skewd is not answering" : headline}</h2>
    ${some.length > 0 && html`<ul>${some.map(line)}</ul>`}${more}
    ${notes.map((note) => html`<p>${note}</p>`)}
    <p class="quiet facts">${facts.join("  ·  ")}</p>
  </section>`;
}

function Classifier({ auc, limit, level, reason, rows, importance, note }) {
  const [some, more] = limited("importances", level === "ok" ? [] : importance, 3);
  return html`<${Card} kind="side classifier" title="Classifier" aside=${html`<${Status} status=${level} />`}>
    <p class="big"><b>${auc.toFixed(2)}</b><span class="quiet">AUC, threshold ${limit}, over ${count(rows)} rows</span></p>
    ${level === "ok" && html`<p class="quiet">${sentence(reason)}.</p>`}
    ${some.map(
      ([name, share]) =>
        html`<div class="importance" key=${name}>
          <span>${name}</span><span class="track"><${Bar} share=${share} /></span>${percent(share, 0)}
        </div>`,
    )}
    ${more}${note && html`<p class="quiet">${note}</p>`}
  <//>`;
}

function Quality({ degraded, sources, metrics, notes }) {
  const rows = metrics.map(
    ([name, ...values]) =>
      html`<tr><th scope="row">${name}</th>${values.map((value) => html`<td>${figure(value)}</td>`)}</tr>`,
  );
  return html`<${Card} kind="side quality" title="Quality" aside=${degraded && html`<${Status} status="degraded" />`}>
    ${rows.length > 0 && html`<${Table} kind="figures" header=${["metric", ...sources]}>${rows}<//>`}
    ${notes.map((note) => html`<p class="quiet">${sentence(note)}</p>`)}
  <//>`;
}

const Canary = ({ status, against, events, reason }) =>
  html`<${Card} kind="side canary" title="Canary" aside=${html`<${Status} status=${status} />`}>
    <p>${sentence(reason)}</p>
    <p class="quiet">${count(events)} events so far, against ${against}</p>
  <//>`;

function Grid({ title, header, rows }) {
  const [some, more] = limited(title.toLowerCase(), rows, 50);
  const cells = some.map(
    ([name, ...rest]) =>
      html`<tr>${name ? html`<th scope="row">${name}</th>` : html`<td />`}${rest.map((text) => html`<td>${text}</td>`)}</tr>`,
  );
  return html`<${Card} title=${title}>
    <div class="scroll" tabindex="0" role="group" aria-label=${title}>
      <${Table} kind="grid" header=${header}>${cells}<//>
    </div>
    ${more}
  <//>`;
}
