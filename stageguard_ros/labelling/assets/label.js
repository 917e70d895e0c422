const { episodes } = data;
const instructions = new Map(data.stages);
const stages = [...instructions.keys()];
const OUTCOMES = ["done", "failed", "undone"];
const WIDTH = 1080, LEFT = 80, RIGHT = 14, BAND = 28, UNIT = 14, STEP_S = 0.1;

let episode = episodes[0], time = 0, unsaved = false, dragged = null;
const duration = () => Math.max(0.1, ...episode.units.map((unit) => unit.end_s));
const x = (at) => LEFT + (Math.min(at, duration()) / duration()) * (WIDTH - LEFT - RIGHT);
const round = (at) => Math.round(1000 * at) / 1000;

function button(label, action, attributes = {}) {
  const made = el("button", { class: "plain", ...attributes }, label);
  made.addEventListener("click", action);
  return made;
}

// The same rules by which StageGuard reads the file.
function problemOf(row, rows) {
  if (!(row.start >= 0 && row.end >= row.start)) return "The end must not lie before the start.";
  const earlier = rows.filter((other) => other.stage === row.stage && other !== row && other.end <= row.end);
  const last = earlier.sort((a, b) => a.end - b.end).at(-1);
  if (row.outcome === "undone") return last?.outcome === "done" ? "" : "It is not done before it comes undone.";
  return last && row.start < last.end ? "It overlaps another row of this stage." : "";
}

function change(row, cells, source = "corrected") {
  Object.assign(row, cells, { source, doubt: "" });
  unsaved = true;
}

// Rows that start or end at a boundary move with it.
function moveEnd(row, end) {
  for (const other of episode.rows.filter((each) => each !== row)) {
    if (other.end === row.end) change(other, { end });
    else if (other.start === row.end) other.start = end;
  }
  change(row, { end });
}

const frames = el("div", { class: "frames", id: "frames" });
const now = el("div", { id: "now" });
const list = el("div", { id: "episodes" });
const chart = svg("svg", { id: "chart", role: "img", "aria-label": "Stages and units" });
const cursor = svg("line", { id: "cursor", y1: 0 });
const scrubber = el("input", { id: "scrubber", type: "range", step: "any", "aria-label": "Time" });
const body = el("tbody");
const note = el("span", { id: "note", role: "status" });

function seek(wanted) {
  time = round(Math.max(0, Math.min(duration(), wanted)));
  scrubber.value = time;
  fill(cursor, { x1: x(time), x2: x(time) }, []);
  frames.replaceChildren(...framesAt(episode.stills, time));
  const active = episode.rows.find((row) => row.outcome !== "undone" && row.start <= time && time < row.end);
  const units = episode.units.filter((unit) => unit.start_s <= time && time < unit.end_s);
  now.replaceChildren(
    el("p", {}, el("b", {}, seconds(time))),
    el("p", {}, active ? `${active.stage}: ${instructions.get(active.stage)}` : "No stage is under way."),
    ...units.map((unit) => el("p", { class: "soft" }, `${unit.arm}: ${unit.action}`)));
}

function drawChart() {
  const arms = [...new Set(episode.units.map((unit) => unit.arm))];
  const top = (arm) => BAND + 14 + arms.indexOf(arm) * (UNIT + 6);
  const height = top(arms.at(-1)) + UNIT + 4;
  const label = (text, y) => svg("text", { x: LEFT - 8, y, "text-anchor": "end" }, text);
  const attempts = episode.rows.filter((row) => row.outcome !== "undone" && row.end > row.start);
  chart.replaceChildren();
  fill(chart, { viewBox: `0 0 ${WIDTH} ${height}` }, [
    label("Stages", 22), arms.map((arm) => label(arm, top(arm) + 11)),
    attempts.map((row) => {
      const width = x(row.end) - x(row.start), colour = COLOURS[stages.indexOf(row.stage) % COLOURS.length];
      return svg("svg", { class: "stage", x: x(row.start), y: 4, width, height: BAND },
        svg("rect", { width, height: BAND, fill: colour, opacity: row.outcome === "done" ? 1 : 0.55 }),
        svg("text", { x: 10, y: 18 }, row.stage + (row.outcome === "done" ? "" : " (failed)")));
    }),
    episode.units.map((unit) =>
      svg("rect", {
        class: `unit ${unit.action}`, x: x(unit.start_s), y: top(unit.arm), height: UNIT,
        width: Math.max(2, x(unit.end_s) - x(unit.start_s) - 2),
      }, svg("title", {}, unit.action))),
    episode.rows.map((row, index) =>
      svg("rect", {
        class: `handle ${row.doubt ? "doubtful" : ""}`, "data-row": index,
        x: x(row.end) - 5, y: 1, width: 10, height: BAND + 6, rx: 3,
      })),
    fill(cursor, { y2: height }, []),
  ]);
}

function drawRow(row) {
  const edit = (control, label, apply) => {
    control.setAttribute("aria-label", label);
    control.addEventListener("change", () => {
      apply(control);
      setTimeout(draw); // Once the focus has moved on, so that drawing can keep it there.
    });
    return control;
  };
  const choice = (key, options) =>
    edit(el("select", {}, options.map((o) => el("option", o === row[key] ? { selected: "" } : {}, o))),
      key, (control) => change(row, { [key]: options[control.selectedIndex] }));
  const number = (key, apply) =>
    edit(el("input", { type: "number", min: 0, step: STEP_S, value: row[key] }), key, (control) => {
      if (Number.isFinite(control.valueAsNumber)) apply(round(control.valueAsNumber));
    });
  const act = (label, action) => button(label, () => { action(); draw(); });
  const problem = problemOf(row, episode.rows);
  return el("tr", {}, [
    choice("stage", stages),
    number("start", (start) => change(row, { start })),
    number("end", (end) => { moveEnd(row, end); time = end; }),
    choice("outcome", OUTCOMES),
    [
      act("Show", () => { time = row.end; }), " ", act("End here", () => moveEnd(row, time)), " ",
      act("Remove", () => { episode.rows.splice(episode.rows.indexOf(row), 1); unsaved = true; }),
    ],
  ].map((cell) => el("td", {}, cell)),
  el("td", { class: "note" },
    problem ? el("span", { class: "error" }, problem)
      : row.doubt ? [el("span", { class: "warning" }, row.doubt), " ", act("It is right", () => change(row, {}, "checked"))]
        : el("span", { class: "soft" }, row.source)));
}

function show(chosen) {
  episode = chosen;
  time = (episode.rows.find((row) => row.doubt) ?? episode.rows[0])?.end ?? 0;
  draw();
}

function draw() {
  const controls = () => [...main.querySelectorAll("button, input, select")];
  const focus = controls().indexOf(document.activeElement);
  scrubber.max = duration();
  list.replaceChildren(...episodes.map((each) => {
    const doubtful = each.rows.some((row) => row.doubt || problemOf(row, each.rows));
    return button(each.id + (doubtful ? " ?" : ""), () => show(each),
      { class: doubtful ? "plain doubtful" : "plain", "aria-current": each === episode });
  }));
  body.replaceChildren(...episode.rows.map(drawRow));
  if (unsaved) fill(note, { class: "soft" }, []).textContent = "There are unsaved changes.";
  drawChart();
  seek(time);
  controls()[focus]?.focus();
}

function addRow() {
  const before = episode.rows.filter((row) => row.end < time).at(-1);
  const stage = stages[Math.min(stages.length - 1, before ? stages.indexOf(before.stage) + 1 : 0)];
  const row = { episode: episode.id, stage, start: before?.end ?? 0, end: time, outcome: "done", version: data.version };
  change(row, {});
  episode.rows.push(row);
  episode.rows.sort((a, b) => a.end - b.end);
  draw();
}

function csvCell(value) {
  // A spreadsheet would run text that starts like a formula.
  const text = typeof value === "string" && /^\s*[=+\-@]/.test(value) ? `'${value}` : String(value);
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function save() {
  const faulty = episodes.find((each) => each.rows.some((row) => problemOf(row, each.rows)));
  if (faulty) {
    show(faulty);
    fill(note, { class: "error" }, []).textContent = `Not saved: mend the row marked in ${faulty.id}.`;
    return;
  }
  const rows = [...episodes.flatMap((each) => each.rows), ...data.others];
  const lines = [data.columns, ...rows.map((row) => data.columns.map((column) => row[column]))];
  const text = lines.map((cells) => `${cells.map(csvCell).join(",")}\r\n`).join("");
  const file = new Blob([/[^\0-\x7f]/.test(text) ? "\ufeff" : "", text], { type: "text/csv" });
  el("a", { href: URL.createObjectURL(file), download: data.file_name }).click();
  unsaved = false;
  fill(note, { class: "success" }, []).textContent = `Downloaded. Move it over ${data.file_name}.`;
}

function point(pointer) {
  const box = chart.getBoundingClientRect();
  const place = ((pointer.clientX - box.left) / box.width) * WIDTH;
  seek(Math.round((((place - LEFT) / (WIDTH - LEFT - RIGHT)) * duration()) / STEP_S) * STEP_S);
}
chart.addEventListener("pointerdown", (pointer) => {
  dragged = episode.rows[pointer.target.dataset.row] ?? null;
  chart.setPointerCapture(pointer.pointerId);
  if (dragged) seek(dragged.end);
  else point(pointer);
});
chart.addEventListener("pointermove", (pointer) => {
  if (pointer.buttons) point(pointer);
});
chart.addEventListener("pointerup", () => {
  if (dragged && time !== dragged.end) moveEnd(dragged, time);
  dragged = null;
  draw();
});
scrubber.addEventListener("input", () => seek(Number(scrubber.value)));
document.addEventListener("keydown", (key) => {
  const step = { ArrowLeft: -STEP_S, ArrowRight: STEP_S }[key.key];
  if (!step || key.target.matches("select, input[type=number]")) return;
  key.preventDefault();
  seek(time + step);
});
window.addEventListener("beforeunload", (leaving) => unsaved && leaving.preventDefault());

fill(main, {}, [
  el("header", {}, el("h1", {}, `Labels for ${data.task}`), note, button("Save", save, { id: "save" })),
  el("p", { class: "soft" },
    "A stage should end at the first frame that shows it done. Drag its handle, or scrub and press " +
    "“End here”. A question mark shows where there is doubt."),
  el("section", {}, list),
  el("section", {},
    el("div", { class: "viewer" }, frames, now), chart, el("div", { class: "controls" }, scrubber),
    el("p", { class: "legend soft" }, "Units:", el("span", {}, "\u25A0 move"), el("span", {}, "\u25A1 rest"),
      el("span", { class: "failed" }, "\u25A0 gripper closes"), el("span", { class: "success" }, "\u25A0 gripper opens"))),
  el("section", {},
    el("table", { id: "rows" },
      el("thead", {}, el("tr", {}, ["Stage", "Start", "End", "Outcome", "", ""].map((title) => el("th", {}, title)))), body),
    el("p", {}, button("Add a row that ends here", addRow))),
]);
show(episodes.find((each) => each.rows.some((row) => row.doubt)) ?? episode);
