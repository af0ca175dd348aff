// The page as a whole, for the daemon (live), for replay and for compare. It is drawn from the
// data and the address alone, and Preact changes only what differs.

const REFRESH_MS = 5000;
const PATIENCE_MS = 8000;

// The address resolved against the data. What it names in vain goes into `notices`.
function resolve() {
  const asked = address();
  const notices = [...data.notices];
  const lacks = (what, name) => notices.push(`There is no ${what} “${name}” here.`);
  const key = { replay: "window", compare: "table" }[data.kind];
  let view = key && asked[key] ? data.views.find((v) => v.scope[key] === asked[key]) : undefined;
  if (key && asked[key] && !view) lacks(key, asked[key]);
  if (key !== "table" || data.views.length === 1) view ??= data.views[0];
  if (!view) return { notices };

  let selected = view.selected ?? 0;
  if (data.kind === "replay" && asked.at) {
    if (view.windows[asked.at - 1]) selected = asked.at - 1;
    else lacks("window number", asked.at);
  }
  const shown = unpacked(view, selected);
  const segment = shown.segments?.find((s) => s.name === asked.segment);
  const features = (segment ? segment.features : (shown.features ?? scoresOnly(view, selected))) ?? [];
  if (asked.segment && !segment && shown.features?.length) lacks("segment", asked.segment);
  if (asked.feature && features.length && !features.some((f) => f.name === asked.feature))
    lacks("feature", asked.feature);
  const here = { ...asked, ...view.scope, segment: segment?.name };
  return { notices, view, selected, shown, features, here };
}

// A long replay holds each window deflated, until it is looked at.
function unpacked(view, index) {
  const shown = view.windows[index];
  if (shown.packed && !shown.unpacking) {
    const bytes = Uint8Array.from(atob(shown.packed), (char) => char.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    shown.unpacking = new Response(stream).json().then((whole) => {
      view.windows[index] = whole;
      draw();
    });
  }
  return shown;
}

function scoresOnly(view, i) {
  const reason = "the bins are not in this file: --format csv prints them all";
  return view.history?.features
    .filter(({ psi }) => psi[i] != null)
    .toSorted((a, b) => a.level[i] - b.level[i] || b.psi[i] - a.psi[i])
    .map(({ name, psi, threshold, level }) => {
      return { name, reason, psi: psi[i], limit: figure(threshold[i]), level: view.history.names[level[i]] };
    });
}

function Page({ notices, ...place }) {
  const { view } = place;
  const { overview } = data;
  const everything = state.printing && !LIVE && !(view && overview);
  const lost = state.lostAt?.toLocaleTimeString();
  return html`
    <header class="masthead">
      <div class="brand">
        <svg viewBox="0 0 16 16" aria-hidden="true"><path d="M0 10h3v6H0zM4 0h3v16H4zM8 6h3v10H8zM12 12h3v4h-3z" /></svg>
        <b>skewd</b><span class="quiet">${data.kind}</span>
      </div>
      ${view && overview?.rows.length > 1 && html`<nav class="tabs" aria-label="Overview">
        <${Link} to=${{}}><${Mark} status=${overview.status} />All ${overview.noun}${!lost && `: ${overview.headline}`}<//>
      </nav>`}
      <div class="lost" role="alert">${lost && `skewd has not answered since ${lost}. Everything here is old.`}</div>
    </header>
    <main>
      ${notices.map((text) => html`<p class="notice" role="alert" key=${text}>${text}</p>`)}
      ${!view && overview && html`<${Overview} overview=${overview} />`}
      ${everything && data.views.map((each) => html`<${Printed} view=${each} selected=${each === view ? place.selected : each.selected} />`)}
      ${view && !everything && html`<${state.printing ? Printed : View} ...${place} />`}
    </main>`;
}

const Title = ({ view, here }) =>
  html`<div class="title">
    <h1 tabindex="-1">${view.name}</h1>
    ${LIVE && html`<${Status} status=${view.status} />`}
    <${Facts} facts=${view.facts} />
    ${here && view.tabs?.length > 1 && html`<nav class="tabs" aria-label="Windows">
      ${view.tabs.map(
        ({ name, status }) =>
          html`<${Link} key=${name} to=${{ ...here, window: name, at: "" }} aria-current=${name === here.window}>
            <${Mark} status=${status} />${name}
          <//>`,
      )}
    </nav>`}
  </div>`;

const Lead = ({ shown, here }) =>
  html`<div class="lead">
    <${Verdict} shown=${shown} here=${here} />
    ${shown.canary && html`<${Canary} ...${shown.canary} />`}
    ${shown.quality && html`<${Quality} ...${shown.quality} />`}
    ${shown.classifier && html`<${Classifier} ...${shown.classifier} />`}
  </div>`;

function Past(place) {
  const { view } = place;
  return html`
    ${view.summary && html`<div class="summary-card"><${Verdict} shown=${view.summary} /></div>`}
    ${view.incidents?.length > 0 && html`<${Incidents} ...${place} />`}
    ${view.history?.places.length > 1 && html`<${History} ...${place} />`}`;
}

// In a report the past picks the window, so it comes first and stays put while the rest changes.
function View(place) {
  const { view, shown } = place;
  return html`
    <${Title} ...${place} />
    ${!LIVE && html`<${Past} ...${place} />`}
    <${Lead} ...${place} />
    ${LIVE && html`<${Past} ...${place} />`}
    ${shown.segments?.length > 0 && html`<${Segments} here=${place.here} segments=${shown.segments} />`}
    ${(LIVE || place.features.length > 0) && html`<${Features} ...${place} />`}
    ${view.grids?.map((grid) => html`<${Grid} ...${grid} />`)}`;
}

function Printed({ view, selected = 0 }) {
  const here = view.scope;
  const windows = view.windows.filter((_, i) => view.printed_whole || i === selected);
  const inFull = (shown) =>
    html`<article class=${view.summary ? "sheet" : ""}>
      ${view.summary && html`<h2>${shown.period}</h2>`}
      <${Lead} shown=${shown} here=${here} />
      ${shown.segments?.length > 0 && html`<${Segments} here=${here} segments=${shown.segments} />`}
      <${PrintedFeatures} view=${view} features=${shown.features ?? []} />
      ${shown.segments?.map(({ name, features = [] }) => features.length > 0 && html`
        <h2>${shown.period}: segment ${name}</h2><${PrintedFeatures} view=${view} features=${features} />`)}
    </article>`;
  return html`
    <${Title} view=${view} />
    <${Past} view=${view} here=${here} selected=${selected} />
    ${view.summary && html`<${AllWindows} view=${view} />`}
    ${windows.length < view.windows.length && html`<p class="notice">
      Of these ${count(view.windows.length)} windows, the one on show follows in full. For the bins of all, use --format csv.
    </p>`}
    ${windows.map(inFull)}${view.grids?.map((grid) => html`<${Grid} ...${grid} />`)}`;
}

function draw() {
  const place = resolve();
  const status = place.view?.status ?? data.overview?.status;
  document.title = [status && words(status), place.view?.name, "skewd"].filter(Boolean).join(" · ");
  // The row that is being read stays where it is on the screen, whatever grows above it.
  const anchor = document.activeElement.closest(".feature, .features") ?? document.querySelector(".open");
  const before = anchor?.getBoundingClientRect();
  preact.render(html`<${Page} ...${place} />`, document.getElementById("page"));
  if (anchor?.isConnected && before.bottom > 0 && before.top < innerHeight)
    scrollBy(0, anchor.getBoundingClientRect().top - before.top);
  if (state.reveal && !state.waiting && !place.shown?.packed) reveal(place.here ?? {});
}

// Bring what the address names into sight, and the keyboard with it.
function reveal({ feature, segment }) {
  state.reveal = false;
  const target = document.querySelector(feature ? ".open" : segment ? ".features" : "h1");
  if (!target || (!feature && !segment && document.activeElement !== document.body)) return;
  if (feature || segment) target.scrollIntoView();
  else scrollTo(0, 0);
  (target.querySelector(".summary") ?? target).focus({ preventScroll: true });
}

function go(place, { replace = false, reveal = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", href(place));
  state.reveal = reveal;
  arrive();
}

function arrive() {
  if (LIVE) refresh();
  draw();
}

// Only the newest request is heeded. Any answer but skewd's own means that nothing is known.
async function refresh() {
  const request = (state.waiting = {});
  const answer = await fetch(`status.json${location.search}`, { signal: AbortSignal.timeout(PATIENCE_MS) })
    .then((response) => response.ok && response.json())
    .catch(() => null);
  if (request !== state.waiting) return;
  state.waiting = null;
  if (answer?.kind === "live") [data, state.lostAt] = [answer, null];
  else state.lostAt ??= new Date();
  draw();
}

function print(printing) {
  state.printing = printing;
  draw();
}

addEventListener("popstate", arrive);
addEventListener("beforeprint", () => print(true));
addEventListener("afterprint", () => print(false));
matchMedia("print").addEventListener("change", (media) => print(media.matches));
if (LIVE) {
  const poll = () => state.waiting || refresh();
  setInterval(poll, REFRESH_MS);
  document.addEventListener("visibilitychange", poll);
  // With no window in the address the worst is shown, which must not change under an open row.
  const { here } = resolve();
  if (here?.feature || here?.segment) history.replaceState(null, "", href({ ...here, ...address() }));
}
draw();
