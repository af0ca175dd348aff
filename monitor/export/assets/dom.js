// Elements and figures. A string given as a child is always a text node.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(node.style, value);
    else if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat(2).filter(Boolean));
  return node;
}

const el = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const span = (kind, ...children) => el("span", { class: kind }, ...children);
const div = (kind, ...children) => el("div", { class: kind }, ...children);

const card = (title, aside, ...body) =>
  el("section", { class: "card" }, el("header", {}, el("h2", {}, title), aside), ...body);
const bar = (kind, share) =>
  el("i", { class: `bar ${kind}`, style: { width: `${100 * Math.min(share, 1)}%` } });
const dot = (status) => el("i", { class: `dot ${status}`, title: words(status) });

const words = (status) => status.replaceAll("_", " ");
const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const count = (number) => number.toLocaleString("en-US");
const score = (psi) => (psi == null ? "–" : psi.toFixed(psi < 1 ? 3 : 2));
const limit = (threshold) => String(Number(threshold.toPrecision(2)));
const band = (psi) => (psi < 0.1 ? "stable" : psi <= 0.25 ? "moderate" : "significant");
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const most = (numbers) => numbers.reduce((a, b) => Math.max(a, b ?? 0), 0);

function percent(share) {
  if (!share) return "0%";
  return share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
}

function instant(ms) {
  return new Date(ms).toISOString().slice(0, 19).replace("T", " ").replace(/:00$/, "");
}

function period({ start, end }) {
  if (start == null || end == null) return "";
  const [from, to] = [instant(start), instant(end)];
  return `${from} to ${from.slice(0, 10) === to.slice(0, 10) ? to.slice(11) : to} UTC`;
}

// A line through `values` and a dashed one through `thresholds`. Both break at a null.
function line(values, thresholds, low, high) {
  const y = (value) => (100 - (100 * (Math.max(value, low) - low)) / (high - low)).toFixed(1);
  const path = (series, step) =>
    series
      .map((value, i) =>
        value == null ? "" : (series[i - 1] == null ? "M" : "L") + step(i, y(value)),
      )
      .join("");
  return svg(
    "svg",
    { class: "line", viewBox: `0 0 ${values.length} 100`, preserveAspectRatio: "none" },
    svg("path", { class: "limit", d: path(thresholds, (i, y) => `${i} ${y}h1`) }),
    svg("path", { d: path(values, (i, y) => `${i + 0.5} ${y}h0`) }),
  );
}
