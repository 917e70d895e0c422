// The list of episodes and the table of rows. Their controls are kept and updated, because one that
// was replaced would lose the click or the typing that is under way in it.

const list = el("div", { id: "episodes", class: "buttons" });
const body = el("tbody");
const summary = el("p", { id: "summary" });
const rowViews = [];
const episodeButtons = new Map(data.episodes.map((each) => [each, button("", () => show(each))]));

// The row's gravest note, as its style and text.
function noteOf(row, of) {
  const error = errorOf(row, rowsOf(of), of.duration_s), warning = warningOf(row, rowsOf(of));
  if (error) return ["error", error];
  return warning || row.doubt ? ["warning", [warning, row.doubt].join(" ").trim()] : ["soft", row.source];
}
const isDoubtful = (row, of) => noteOf(row, of)[0] !== "soft";

function choiceCell(index, key, options) {
  const control = el("select", { "aria-label": key }, options.map((option) => el("option", {}, option)));
  control.addEventListener("change", () =>
    edit(`Changed the ${key} of a row`, (rows) => withCells(rows, index, { [key]: options[control.selectedIndex] })));
  return { control, update: (row) => { control.selectedIndex = options.indexOf(row[key]); } };
}

// Each keystroke counts at once, so that nothing waits for the focus to leave.
function timeCell(index, key) {
  const control = el("input", { type: "number", min: 0, step: STEP_S, "aria-label": key });
  let typing = null;
  control.addEventListener("input", () => {
    const value = round(control.valueAsNumber);
    typing ??= {};
    if (!Number.isFinite(value)) edit("Kept the time", (rows) => rows, typing);
    else if (key === "end") moveEnd(index, value, typing);
    else edit("Moved a start", (rows) => withCells(rows, index, { start: value }), typing);
  });
  control.addEventListener("keydown", (pressed) => ["Enter", "Escape"].includes(pressed.key) && control.blur());
  control.addEventListener("blur", () => {
    typing = null;
    control.value = rowsOf(episode)[index]?.[key] ?? "";
  });
  return { control, update: (row) => { if (!typing) control.value = row[key]; } };
}

function rowView(index) {
  const cells = {
    Stage: choiceCell(index, "stage", stages), Start: timeCell(index, "start"),
    End: timeCell(index, "end"), Outcome: choiceCell(index, "outcome", OUTCOMES),
  };
  const note = el("span");
  const right = button("It is right", () => edit("Confirmed a row", (rows) => rows.with(index, confirmed(rows[index]))));
  const element = el("tr", {},
    Object.entries(cells).map(([title, cell]) => el("td", { "data-title": title }, cell.control)),
    el("td", {}, el("div", { class: "buttons" },
      button("Show", () => select(index)), button("End here", () => moveEnd(index, time)), button("Remove", () => remove(index)))),
    el("td", { class: "note" }, note, " ", right));
  const update = (row) => {
    for (const cell of Object.values(cells)) cell.update(row);
    [note.className, note.textContent] = noteOf(row, episode);
    right.hidden = !row.doubt;
    element.classList.toggle("selected", index === selected);
  };
  return { element, update };
}

function drawTable() {
  const rows = rowsOf(episode), never = neverDone(rows);
  while (rowViews.length > rows.length) rowViews.pop().element.remove();
  while (rowViews.length < rows.length) {
    rowViews.push(rowView(rowViews.length));
    body.append(rowViews.at(-1).element);
  }
  rows.forEach((row, index) => rowViews[index].update(row));
  refill(summary, { class: "warning" }, !rows.length
    ? "This episode has no rows, so the file will not have it."
    : never.length > 0 && `By these rows the run never finishes: none completes ${never.join(", ")}.`);
}

function drawList() {
  const shown = shownEpisodes();
  shown.forEach((each, place) => {
    const made = episodeButtons.get(each), rows = rowsOf(each);
    const doubtful = !rows.length || rows.some((row) => isDoubtful(row, each));
    const text = each.id + (doubtful ? " ?" : isChecked(each) ? " \u2713" : "");
    if (made.textContent !== text) made.textContent = text;
    fill(made, { class: doubtful ? "plain doubtful" : "plain", "aria-current": each === episode }, []);
    if (list.children[place] !== made) list.insertBefore(made, list.children[place] ?? null);
  });
}
