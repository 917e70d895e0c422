"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const main = document.querySelector("main");

// Children that are strings become text nodes, so no name is ever parsed as markup.
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}
const el = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const refill = (element, attributes, ...children) => {
  element.replaceChildren();
  return fill(element, attributes, children);
};

// The second click of a double click would land on whatever the first one moved there.
function button(label, action, attributes = {}, repeats = false) {
  const made = el("button", { class: "plain", ...attributes }, label);
  made.addEventListener("click", (click) => (repeats || click.detail < 2) && action());
  made.addEventListener("keydown", (key) => key.repeat && key.key === "Enter" && key.preventDefault());
  return made;
}

// A chart is drawn in pixels at the width that it has, so that its text keeps its size.
function whenResized(chart, draw) {
  let width = 0;
  const measure = () => {
    const now = Math.round(chart.getBoundingClientRect().width);
    if (now !== width) draw(width = now);
  };
  window.addEventListener("resize", measure);
  measure();
}

const seconds = (value) => (value == null ? "" : `${value.toFixed(1)} s`);
const percent = (value) => (value == null ? "" : `${Math.round(100 * value)}%`);
const length = (spans) => spans.reduce((sum, span) => sum + span.end - span.start, 0);
const badge = (name) => el("span", { class: `badge ${name}` }, name.replace("_", " "));
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
const causeName = (cause) => capitalised(cause.replaceAll("_", " "));
const causeLabel = (cause) => el("b", { class: "cause" }, causeName(cause));
// A stage or a camera may be named "constructor".
const own = (object, key) => (Object.hasOwn(object, key) ? object[key] : null);
const section = (title, ...children) => el("section", {}, el("h2", {}, title), children);
const figure = (value, label, style = "") =>
  el("div", {}, el("b", { class: style }, String(value)), el("span", { class: "soft" }, label));
const numeric = (title, value, format = String) => ({
  title,
  value,
  show: (row) => (value(row) == null ? "" : format(value(row))),
  number: true,
});

function compare(a, b) {
  if (typeof a === "number" && typeof b === "number") return a - b;
  return String(a).localeCompare(String(b), undefined, { numeric: true });
}

// A column has a title, a value to sort by, and optionally another way to show it.
// The browser keeps the order that the reader chose.
function table(id, columns, rows) {
  const body = el("tbody");
  const style = (column) => (column.number ? { class: "number" } : {});
  const cells = (row) => columns.map((c) => el("td", { "data-title": c.title, ...style(c) }, (c.show ?? c.value)(row)));
  const draw = (order) => {
    body.replaceChildren();
    for (const row of order) body.append(el("tr", {}, cells(row)));
  };
  const sort = (index, sign) => {
    const { value } = columns[index];
    for (const head of heads) head.removeAttribute("aria-sort");
    heads[index].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const blank = (row) => (value(row) ?? "") === "";
    const filled = rows.filter((row) => !blank(row));
    filled.sort((a, b) => sign * compare(value(a), value(b)));
    draw([...filled, ...rows.filter(blank)]);
  };
  const orderStore = browserStore("localStorage", `stageguard-order-${id}-${location.pathname}`);
  const heads = columns.map((column, index) => {
    const head = el("th", { scope: "col", ...style(column) }, el("button", {}, column.title));
    head.addEventListener("click", () => {
      const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      sort(index, sign);
      orderStore.write({ index, title: column.title, sign });
    });
    return head;
  });
  draw(rows);
  // Once the page's script has ended, as a column may sort by marks that it has yet to read.
  queueMicrotask(() => {
    const kept = orderStore.read();
    if (kept && columns[kept.index]?.title === kept.title) sort(kept.index, kept.sign);
  });
  return el("table", { id }, el("thead", {}, el("tr", {}, heads)), body);
}

const runColumns = (cellOfCause) => [
  { title: "Outcome", value: (run) => run.outcome, show: (run) => badge(run.outcome) },
  { title: "Stopped at", value: (run) => run.stage },
  { title: "Cause", value: (run) => run.cause, show: (run) => run.cause && cellOfCause(run) },
  numeric("Duration", (run) => run.end - run.start, seconds),
  numeric("Regressions", (run) => run.regressions),
  numeric("Stalls", (run) => run.stalls.length),
  numeric("Blind", (run) => length(run.blind_spans), seconds),
];

function describeMatches(name, { hits, predicted, true: wanted }) {
  return `${hits} of ${wanted} labelled ${name} found, and ${predicted - hits} that match no label.`;
}

// Labels for a time axis of `width` pixels.
function timeTicks(duration, width, x, y) {
  const step = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800].find((s) => duration / s <= width / 64) ?? 3600;
  return Array.from({ length: Math.floor(duration / step) + 1 }, (_, n) =>
    svg("text", { x: x(n * step), y, "text-anchor": "middle" }, `${n * step} s`));
}

const COLOURS = ["#2f62c9", "#7a4bbf", "#0f7c8a", "#a0521b", "#4f7a28", "#a33d7d"];

// The last item at or before `time`, or else the first.
function latest(items, time, key) {
  let low = 0, high = items.length - 1;
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (items[middle][key] <= time + 1e-3) low = middle;
    else high = middle - 1;
  }
  return items[low];
}

function framesAt(stills, time) {
  const still = latest(stills, time, "time_s");
  if (!still) return [];
  const age = Math.abs(time - still.time_s) > 0.5 ? ` at ${seconds(still.time_s)}` : "";
  return Object.entries(still.images).map(([camera, jpeg]) =>
    el("figure", {},
      el("img", { src: `data:image/jpeg;base64,${jpeg}`, alt: `Camera ${camera}` }),
      el("figcaption", {}, camera + age)));
}
