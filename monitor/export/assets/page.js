// The page as a whole, for the daemon (live), for replay and for compare.

const REFRESH_MS = 5000;

let data = JSON.parse(document.getElementById("data").textContent);
let viewIndex = 0;
let windowIndex = data.views[0]?.selected ?? 0;
let unreachableSince = null;

const scrollers = () => [...document.querySelectorAll(".tabs, .scroll")];

function draw() {
  const view = data.views[viewIndex];
  const notices = unreachableSince
    ? [`skewd has not answered since ${instant(unreachableSince)} UTC. What follows is old.`]
    : (data.notices ?? []);
  const focused = document.activeElement;
  const scrolled = scrollers().map((node) => [node.scrollLeft, node.scrollTop]);
  document.title = view ? `${view.name} · skewd` : "skewd";
  document.getElementById("page").replaceChildren(
    masthead(),
    el(
      "main",
      { class: unreachableSince && "stale" },
      notices.map((text) => el("p", { class: "notice", role: "alert" }, text)),
      view && viewBody(view),
    ),
  );
  scrollers().forEach((node, i) => scrolled[i] && node.scrollTo(...scrolled[i]));
  const again = focused.id && document.getElementById(focused.id);
  if (again) again.focus({ preventScroll: true });
  if (again?.type === "search")
    again.setSelectionRange(focused.selectionStart, focused.selectionEnd);
}

function masthead() {
  const logo = svg(
    "svg",
    { viewBox: "0 0 16 16" },
    svg("path", {
      d: "M0 10h3v6H0zM4 0h3v16H4zM8 6h3v10H8zM12 12h3v4h-3z",
    }),
  );
  const own = data.views.map(({ tab, status, selected }, i) => {
    const onclick = () => (([viewIndex, windowIndex] = [i, selected ?? 0]), draw());
    return el("button", { onclick, "aria-current": i === viewIndex }, status && dot(status), tab);
  });
  const tabs = data.tabs?.map((tab) => tabLink(tab, { model: tab.name })) ?? own;
  return el(
    "header",
    { class: "masthead" },
    div("brand", logo, el("b", {}, "skewd"), span("quiet", data.kind)),
    tabs.length > 1 && el("nav", { class: "tabs" }, tabs),
  );
}

function tabLink({ name, status, current }, query) {
  const href = `?${new URLSearchParams(query)}`;
  return el("a", { href, "aria-current": current }, dot(status), name);
}

function viewBody(view) {
  const shown = view.windows?.[windowIndex];
  const features = shown?.features ?? (shown && scoresOnly(view));
  const select = data.kind === "replay" ? (i) => ((windowIndex = i), draw()) : null;
  const wanted = new URLSearchParams(location.search).get("feature");
  const tabs = view.tabs?.map((tab) => tabLink(tab, { model: view.name, window: tab.name }));
  const history = view.history?.end.length > 1 && historyCard(view, windowIndex, select);
  return [
    div(
      "title",
      el("h1", {}, view.name),
      el(
        "dl",
        {},
        view.facts.map(([k, v]) => div("", el("dt", {}, k), el("dd", {}, v))),
      ),
      tabs && el("nav", { class: "tabs windows", "aria-label": "Windows" }, tabs),
    ),
    select && history, // it picks the window, so it stays put while the rest changes
    shown && div("lead", verdictCard(shown), shown.classifier && classifierCard(shown.classifier)),
    !select && history,
    features?.length > 0 && featuresCard(view, features, wanted),
    shown?.segments?.length > 0 && segmentsCard(view, shown.segments),
    ...(view.grids ?? []).map(gridCard),
  ];
}

// A very long replay keeps the bins of some windows only.
function scoresOnly(view) {
  const reason = "this window's bins were left out to keep the file small";
  return (view.history?.features ?? [])
    .map(({ name, threshold, psi, skewed }) => {
      const level = skewed[windowIndex] ? "skewed" : "ok";
      return { name, level, reason, psi: psi[windowIndex], threshold: threshold[windowIndex] };
    })
    .filter((feature) => feature.psi != null)
    .sort((a, b) => b.level.localeCompare(a.level) || b.psi / b.threshold - a.psi / a.threshold);
}

function verdictCard(shown) {
  const { status, headline, findings, events, features, calibrated } = shown;
  const facts = data.kind !== "compare" && [
    period(shown),
    `${count(events)} events`,
    features?.length > 0 && `${count(shown.skewed)} of ${count(features.length)} features skewed`,
    calibrated && "calibrated thresholds",
  ];
  return el(
    "section",
    { class: `card verdict ${status}` },
    span("pill", dot(status), words(status)),
    el("h2", {}, headline),
    el(
      "ul",
      {},
      findings.map((text) => el("li", {}, text)),
    ),
    facts && el("p", { class: "quiet" }, facts.filter(Boolean).join("  ·  ")),
  );
}

function classifierCard({ auc, threshold, skewed, diagnosis, reason, rows, importance }) {
  const level = skewed ? "skewed" : "ok";
  const along = (value) => Math.max(0, (value - 0.5) / 0.5);
  const tick = el("i", { class: "tick", style: { left: `${100 * along(threshold)}%` } });
  const node = card(
    "Classifier",
    span("quiet", `${count(rows)} rows`),
    div(
      "auc-now",
      el("b", {}, auc.toFixed(2)),
      span("quiet", `AUC, threshold ${threshold.toFixed(2)}`),
    ),
    el("div", { class: "gauge", title: diagnosis || reason }, bar(level, along(auc)), tick),
    skewed
      ? importance
          .filter(([, share], i) => i === 0 || share >= 0.02)
          .map(([name, share]) =>
            div(
              "importance",
              el("span", { title: name }, name),
              span("track", bar("", share)),
              `${Math.round(100 * share)}%`,
            ),
          )
      : el("p", { class: "quiet" }, `${sentence(reason)}.`),
  );
  node.classList.add("classifier", level);
  return node;
}

function gridCard({ title, header, rows }) {
  const cells = rows.map(([name, ...rest]) =>
    el(
      "tr",
      {},
      el("th", { scope: "row" }, name),
      rest.map((text) => el("td", {}, text)),
    ),
  );
  return card(title, null, table("grid", header, cells));
}

async function refresh() {
  const view = data.views[0];
  const query = new URLSearchParams(location.search);
  const tab = view?.tabs.find((tab) => tab.current);
  // Stay on what the reader is looking at, unless it was picked only for lack of any trouble.
  if (tab?.status === "skewed") {
    query.set("model", view.name);
    query.set("window", tab.name);
  }
  const before = JSON.stringify([data, unreachableSince]);
  try {
    const response = await fetch(`status.json?${query}`, { signal: AbortSignal.timeout(10_000) });
    [data, unreachableSince] = [await response.json(), null];
  } catch {
    unreachableSince ??= Date.now();
  }
  if (JSON.stringify([data, unreachableSince]) !== before && !getSelection().toString()) draw();
}

async function keepFresh() {
  for (;;) {
    await new Promise((resume) => setTimeout(resume, REFRESH_MS));
    if (!document.hidden) await refresh();
  }
}

draw();
if (data.kind === "live") keepFresh();
