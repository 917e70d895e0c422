// The frames and the timeline of the episode that is shown, with the boundaries' handles.

const LEFT = 62, RIGHT = 18, BAND = 28, LANE = 20, UNIT = 14, STEP_S = 0.1, REACH = 12;

// `selected` is the row that the keys act on.
let episode = null, time = 0, selected = 0, chartWidth = 0, drag = null;

const frames = el("div", { class: "frames", id: "frames" });
const now = el("div", { id: "now" });
const chart = svg("svg", { id: "chart", role: "img", "aria-label": "Stages and units" });
const cursor = svg("line", { id: "cursor", y1: 0 });
const scrubber = el("input", { id: "scrubber", type: "range", step: "any", "aria-label": "Time" });

const duration = () => Math.max(0.1, episode.duration_s);
const clamped = (at) => Math.max(0, Math.min(duration(), at));
const x = (at) => LEFT + (clamped(at) / duration()) * (chartWidth - LEFT - RIGHT);
const colourOf = (row) => COLOURS[stages.indexOf(row.stage) % COLOURS.length];

function drawMoment() {
  time = round(clamped(time));
  scrubber.max = duration();
  scrubber.value = time;
  fill(cursor, { x1: x(time), x2: x(time) }, []);
  const figures = framesAt(episode.stills, time);
  // Images that are swapped in place keep their size while they decode, so nothing below them moves.
  if (figures.length !== frames.children.length) frames.replaceChildren(...figures);
  else figures.forEach((figure, n) => {
    const [image, caption] = frames.children[n].children, { src, alt } = figure.firstChild;
    if (image.src !== src) Object.assign(image, { src, alt });
    caption.textContent = figure.textContent;
  });
  const active = rowsOf(episode)[attemptAt(rowsOf(episode), time)];
  const units = episode.units.filter((unit) => unit.start_s <= time && time < unit.end_s);
  refill(now, {},
    el("p", {}, el("b", {}, seconds(time)), ` in ${episode.id}`),
    el("p", {}, active ? `${active.stage}: ${instructions.get(active.stage)}` : "No stage is under way."),
    el("p", { class: "soft" }, units.map((unit) => `${unit.arm}: ${unit.action}`).join(", ") || "\xa0"),
    el("p", { class: "soft" }, "Selected: ", rowsOf(episode)[selected] ? describe(rowsOf(episode)[selected]) : "no row"));
}

function attemptBlock(row) {
  const width = x(row.end) - x(row.start);
  return width > 0 && svg("svg", { class: "stage", x: x(row.start), y: 4, width, height: BAND },
    svg("title", {}, describe(row)),
    svg("rect", { width, height: BAND, fill: colourOf(row), opacity: row.outcome === "done" ? 1 : 0.55 }),
    svg("text", { x: 10, y: 18 }, row.stage + (row.outcome === "done" ? "" : " (failed)")));
}

function handle(row, index) {
  const style = `handle ${row.doubt ? "doubtful" : ""} ${index === selected ? "selected" : ""}`, at = x(row.end);
  if (isAttempt(row)) return svg("rect", { class: style, x: at - 5, y: 1, width: 10, height: BAND + 6, rx: 3 });
  const side = at > chartWidth / 2 ? { x: at - 12, "text-anchor": "end" } : { x: at + 12 };
  return svg("g", { class: "undone" }, svg("title", {}, describe(row)),
    svg("path", { class: style, d: `M${at},${BAND + LANE + 6}l8,-15h-16z` }),
    svg("text", { ...side, y: BAND + LANE + 3 }, row.stage));
}

function drawChart() {
  const rows = rowsOf(episode), arms = [...new Set(episode.units.map((unit) => unit.arm))];
  const top = (arm) => BAND + LANE + 12 + arms.indexOf(arm) * (UNIT + 6), bottom = top(arms.at(-1)) + UNIT + 4;
  const label = (text, y) => svg("text", { x: LEFT - 8, y, "text-anchor": "end" }, text);
  refill(chart, { height: bottom + 18 },
    label("Stages", 22), label("Undone", BAND + LANE + 3), arms.map((arm) => label(arm, top(arm) + 11)),
    rows.filter(isAttempt).map(attemptBlock),
    episode.units.map((unit) =>
      svg("rect", {
        class: `unit ${unit.action}`, x: x(unit.start_s), y: top(unit.arm), height: UNIT,
        width: Math.max(2, x(unit.end_s) - x(unit.start_s) - 2),
      }, svg("title", {}, unit.action))),
    timeTicks(duration(), chartWidth - LEFT - RIGHT, x, bottom + 13),
    rows.map(handle), fill(cursor, { y2: bottom }, []));
}

// Moves the cursor, and selects the row that ends nearest to it.
function scrub(to) {
  const distances = rowsOf(episode).map((row) => Math.abs(row.end - to));
  [time, selected] = [to, distances.indexOf(Math.min(...distances))];
  draw();
}

function pointed(pointer) {
  const box = chart.getBoundingClientRect(), left = pointer.clientX - box.left;
  const at = ((left - LEFT) / (chartWidth - LEFT - RIGHT)) * duration();
  return { left, top: pointer.clientY - box.top, at: round(clamped(Math.round(at / STEP_S) * STEP_S)) };
}

// The rows whose handle is nearest to the pointer: several where they lie on each other.
function grabbed({ left, top }) {
  const distances = rowsOf(episode).map((row) =>
    (top < BAND + LANE + 10 && isAttempt(row) === top < BAND + 8 ? Math.abs(x(row.end) - left) : Infinity));
  const least = Math.min(REACH, ...distances);
  return [...distances.keys()].filter((index) => distances[index] === least);
}

chart.addEventListener("pointerdown", (pointer) => {
  if (pointer.button) return;
  const place = pointed(pointer);
  drag = { indices: grabbed(place), from: place.left };
  chart.setPointerCapture(pointer.pointerId);
  if (drag.indices.length) select(drag.indices[0]);
  else scrub(place.at);
});
chart.addEventListener("pointermove", (pointer) => {
  if (!drag) return;
  const { left, at } = pointed(pointer);
  if (!drag.indices.length) return scrub(at);
  if (drag.index === undefined && Math.abs(left - drag.from) < 3) return; // A click's tremor.
  // Of handles that lie on each other, the direction tells which one is meant.
  drag.index ??= drag.indices.at(left < drag.from ? 0 : -1);
  moveEnd(drag.index, at, drag);
});
chart.addEventListener("lostpointercapture", () => { drag = null; });
scrubber.addEventListener("input", () => scrub(Number(scrubber.value)));
