// The view's state, and the small parts that every card is made of.

let data = JSON.parse(document.getElementById("data").textContent);
const LIVE = data.kind === "live";

// What is on show is all in the address, so that links, Reload and Back work. This is the rest.
const state = { shown: {}, printing: false, lostAt: null, reveal: true, hovered: null };

const address = () =>
  Object.fromEntries(new URLSearchParams((LIVE ? location.search : location.hash).slice(1)));

function href(place) {
  const given = Object.entries(place).filter(([, value]) => value);
  return (LIVE ? "?" : "#") + new URLSearchParams(given);
}

function Link({ to, children, ...rest }) {
  const follow = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(to, { reveal: true });
  };
  return html`<a href=${href(to)} onClick=${follow} ...${rest}>${children}</a>`;
}

// Users' text only ever becomes text nodes. What reads right to left is kept to itself, so that
// it cannot reorder the sentence around it.
const RTL = "\\u0590-\\u08ff\\ufb1d-\\ufdff\\ufe70-\\ufefc";
const RTL_RUN = new RegExp(`([${RTL}](?:[${RTL}\\d _-]*[${RTL}])?)`);
const OVERRIDES = /[\u200e\u200f\u202a-\u202e\u2066-\u2069]/g;

function isolated(child) {
  if (Array.isArray(child)) return child.map(isolated);
  if (typeof child !== "string") return child;
  const text = child.replace(OVERRIDES, (mark) => `\\u${mark.charCodeAt(0).toString(16)}`);
  const parts = text.split(RTL_RUN);
  return parts.length > 1 ? parts.map((s, i) => (i % 2 ? preact.h("bdi", {}, s) : s)) : text;
}

const html = htm.bind((tag, props, ...children) => preact.h(tag, props, ...isolated(children)));

const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const count = (number) => number.toLocaleString("en-US");
const score = (psi) => (psi == null ? "–" : psi.toFixed(3));
const figure = (value) => (value == null ? "–" : String(Number(value.toPrecision(4))));
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const most = (numbers) => numbers.reduce((a, b) => Math.max(a, b ?? 0), 0);

function percent(share, digits = 1) {
  if (share > 0 && 100 * share < 10 ** -digits) return `<${10 ** -digits}%`;
  return `${(100 * share).toFixed(digits)}%`;
}

// Every status has a shape as well as a colour. One that is not listed gets the plain dash.
const TONES = {
  bad: ["critical", "broken", "failed", "different", "degraded"],
  unsure: ["blind", "silent", "stalled", "inconclusive"],
  drift: ["skewed", "suspect"],
  good: ["ok", "same", "passed"],
};
const SHAPES = {
  bad: "M5.5 5.5l5 5m0-5l-5 5",
  unsure: "M8 4.2v4.3M8 11.6v.1",
  drift: "M3.8 8.8q2.1-3.6 4.2-.8t4.2-.8",
  good: "M4.8 8.3l2.2 2.2 4.2-4.6",
  none: "M5 8h6",
};
const WORDS = { critical: "broken", broken: "broken, minor", unknown: "not known" };

// Once the daemon stops answering, no status is known.
const known = (status) => (state.lostAt ? "unknown" : status);
const words = (status) => WORDS[known(status)] ?? known(status).replaceAll("_", " ");
const tone = (status) => Object.keys(TONES).find((t) => TONES[t].includes(known(status))) ?? "none";

const Mark = ({ status, named }) =>
  html`<svg class="mark ${tone(status)}" viewBox="0 0 16 16" role="img" aria-hidden=${named}
    aria-label=${words(status)}><circle cx="8" cy="8" r="8" /><path d=${SHAPES[tone(status)]} /></svg>`;

const Status = ({ status }) =>
  html`<span class="status ${tone(status)}"><${Mark} status=${status} named />${words(status)}</span>`;

const Bar = ({ kind = "", share }) =>
  html`<i class="bar ${kind}" style=${{ width: `${100 * Math.min(share, 1)}%` }} />`;

const Card = ({ title, aside, kind = "", children }) =>
  html`<section class="card ${kind}"><header><h2>${title}</h2>${aside}</header>${children}</section>`;

const Table = ({ kind, header, children }) =>
  html`<table class=${kind}>
    <thead><tr>${header.map((name) => html`<th scope="col">${name}</th>`)}</tr></thead>
    <tbody>${children}</tbody>
  </table>`;

// The start of a list and a button for the rest. Paper gets all of it.
function limited(name, items, first, always = () => false) {
  const shown = state.printing ? Infinity : (state.shown[name] ?? first);
  const some = items.filter((item, i) => i < shown || always(item));
  const more = () => ((state.shown[name] = shown + 200), draw());
  const left = items.length - some.length;
  const button = html`<button class="more" onClick=${more}>More ${name} (${count(left)} left)</button>`;
  return [some, left > 0 && button];
}

// A line through `values` and a dashed one through `limits`. Both break at a null and at a gap.
function Line({ history: { places, width }, values, limits, from }) {
  const all = [...values, ...limits, from].filter((value) => value != null);
  const low = all.reduce((a, b) => Math.min(a, b), Infinity);
  const high = all.reduce((a, b) => Math.max(a, b), low + 1e-9);
  const y = (value) => (95 - (90 * (value - low)) / (high - low)).toFixed(1);
  const joined = (series, i) => series[i - 1] != null && places[i] === places[i - 1] + 1;
  const path = (series, step) =>
    series
      .map((v, i) => (v == null ? "" : (joined(series, i) ? "L" : "M") + step(places[i], y(v))))
      .join("");
  return html`<svg class="line" viewBox="0 0 ${width} 100" preserveAspectRatio="none" aria-hidden="true">
    <path class="limit" d=${path(limits, (x, y) => `${x} ${y}h1`)} />
    <path d=${path(values, (x, y) => `${x + 0.5} ${y}h0`)} />
  </svg>`;
}
