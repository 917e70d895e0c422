// The page's actions, their buttons and keys, and its layout.

const note = el("span", { id: "message" }), progress = el("span", { id: "progress" });

function draw() {
  const shown = shownEpisodes();
  selected = Math.max(0, Math.min(selected, rowsOf(episode).length - 1));
  drawList();
  drawTable();
  drawChart();
  drawMoment();
  refill(progress, { class: isUnsaved() ? "warning" : "soft" },
    `${shown.filter(isChecked).length} of ${shown.length} checked. `, isUnsaved() && "There are unsaved changes.",
    isUnsaved() && !isDraftStored && " This browser cannot store them, so a reload loses them.");
  controls.undo.disabled = !undoSteps.length;
  controls.redo.disabled = !redoSteps.length;
  controls.propose.disabled = isProposing;
}

function say(style, ...message) {
  refill(note, { class: style }, message);
  draw();
}

function changed(style, ...message) {
  storeDraft();
  say(style, message);
}

function edit(what, change, during) {
  const step = `${what} in ${episode.id}`;
  const differs = record(step, (from) => new Map(from).set(episode.name, change(rowsOf(episode, from))), during);
  changed("soft", differs && `${step}.`);
}

function select(index, keepsTime = false) {
  selected = index;
  if (!keepsTime) time = rowsOf(episode)[index]?.end ?? 0;
  draw();
}

// A time that is being typed belongs to the rows that are about to be replaced.
const endTyping = () => body.contains(document.activeElement) && document.activeElement.blur();

function show(chosen, index = rowsOf(chosen).findIndex((row) => isDoubtful(row, chosen))) {
  endTyping();
  [episode, drag] = [chosen, null];
  select(Math.max(0, index));
  const { offsetTop, offsetHeight } = episodeButtons.get(chosen);
  list.scrollTop = Math.min(offsetTop, Math.max(list.scrollTop, offsetTop + offsetHeight - list.clientHeight));
}

function moveEnd(index, end, during) {
  if (!rowsOf(episode)[index]) return;
  [selected, time] = [index, end];
  edit(`Ended ${rowsOf(episode)[index].stage} at ${end} s`, (rows) => withEnd(rows, index, end), during);
}

function remove(index) {
  edit(`Removed ${describe(rowsOf(episode)[index])}`, (rows) => withoutRow(rows, index));
  fill(note, { class: "warning" }, [" Undo brings it back."]);
}

function add(change, otherwise) {
  const rows = change(rowsOf(episode), time);
  if (!rows) return say("warning", otherwise);
  selected = rows.findLastIndex((row) => row.end === time);
  edit(`Added ${describe(rows[selected])}`, () => rows);
}

// The items after the one at `index`, and then those up to it.
const after = (items, index) => [...items.slice(index + 1), ...items.slice(0, index + 1)];

function nextDoubt() {
  const places = shownEpisodes().flatMap((each) =>
    (rowsOf(each).length ? rowsOf(each) : [null]).map((row, index) => ({ each, row, index })));
  const here = places.findIndex(({ each, index }) => each === episode && index === selected);
  const next = after(places, here).find(({ each, row }) => !row || isDoubtful(row, each));
  if (next) show(next.each, next.index);
  say(next ? "warning" : "success",
    next ? next.row && `${next.each.id}, ${next.row.stage}: ${noteOf(next.row, next.each)[1].replace(/\.?$/, ".")}` : "No doubt is left.");
}

function confirmEpisode() {
  const rows = rowsOf(episode), shown = shownEpisodes();
  if (rows.some((row) => errorOf(row, rows, episode.duration_s))) return say("error", "Not confirmed: mend the marked row.");
  edit("Confirmed the rows", () => rows.map(confirmed));
  const next = after(shown, shown.indexOf(episode)).find((each) => !isChecked(each));
  if (next) show(next);
}

function undoOrRedo(from, to, verb) {
  if (!from.length) return;
  endTyping();
  const { what, names } = travel(from, to);
  drag = null;
  if (names.length === 1 && episodes.has(names[0]) && names[0] !== episode.name) show(episodes.get(names[0]));
  changed("soft", `${verb}: ${what}.`);
}

function step(by) {
  time += by;
  drawMoment();
}

const undo = () => undoOrRedo(undoSteps, redoSteps, "Undone"), redo = () => undoOrRedo(redoSteps, undoSteps, "Redone");
const ACTIONS = {
  e: ["End this stage here", () => moveEnd(selected, time)],
  a: ["Add a row that ends here", () => add(withRowEndingAt, "Nothing to add: a row ends here, or every stage is done.")],
  u: ["Came undone here", () => add(withUndoneAt, "No stage is done by then, so none can come undone.")],
  n: ["Next doubt", nextDoubt],
  c: ["Confirm episode", confirmEpisode],
};
const MOVES = {
  arrowleft: (key) => step(key.shiftKey ? -1 : -STEP_S),
  arrowright: (key) => step(key.shiftKey ? 1 : STEP_S),
  arrowup: (key) => select(Math.max(0, selected - 1), key.shiftKey),
  arrowdown: (key) => select(Math.min(rowsOf(episode).length - 1, selected + 1), key.shiftKey),
};
const WITH_CONTROL = { z: (key) => (key.shiftKey ? redo() : undo()), y: redo, s: save };

document.addEventListener("keydown", (key) => {
  const name = key.key.toLowerCase(), isCommand = key.ctrlKey || key.metaKey;
  if (key.altKey || (!isCommand && key.target.matches("select, input[type=number]"))) return;
  const action = isCommand ? WITH_CONTROL[name] : MOVES[name] ?? ACTIONS[name]?.[1];
  if (!action) return;
  key.preventDefault();
  // A key that is held down must not confirm episodes unseen.
  if (!key.repeat || MOVES[name] || name === "z") action(key);
});
window.addEventListener("beforeunload", (leaving) => isUnsaved() && leaving.preventDefault());

const picker = el("input", { id: "file", type: "file", accept: ".csv,.tsv,.txt", hidden: "" });
picker.addEventListener("change", async () => {
  if (picker.files.length) await load(picker.files[0]);
  picker.value = ""; // So that the same file can be chosen again.
});
const controls = {
  save: button("Save", save, { id: "save", title: "Ctrl+S" }),
  undo: button("Undo", undo, { title: "Ctrl+Z" }, true),
  redo: button("Redo", redo, { title: "Ctrl+Shift+Z" }, true),
  load: button("Load a file", () => picker.click()),
  propose: button("Propose again", proposeAgain, isServed ? {} : { hidden: "" }),
};

fill(main, {}, [
  el("h1", {}, `Labels for ${data.task}`),
  el("p", { class: "soft" },
    "A stage should end at the first frame that shows it done. Drag its handle, or scrub and end it " +
    "there. A question mark shows doubt, and a tick an episode that is checked."),
  el("section", {}, list),
  el("section", {},
    el("div", { class: "viewer" }, frames, now), chart, el("div", { class: "controls" }, scrubber),
    el("div", { class: "buttons" }, Object.entries(ACTIONS).map(([key, [label, action]]) =>
      button([label, " ", el("kbd", { "aria-hidden": true }, key.toUpperCase())], action, { "aria-keyshortcuts": key }))),
    el("p", { class: "legend soft" }, "Units:", el("span", {}, "\u25A0 move"), el("span", {}, "\u25A1 rest"),
      el("span", { class: "failed" }, "\u25A0 gripper closes"), el("span", { class: "success" }, "\u25A0 gripper opens"),
      el("kbd", {}, "\u2190 \u2192 step 0.1 s, or 1 s with Shift"), el("kbd", {}, "\u2191 \u2193 choose the stage"))),
  el("section", {},
    el("table", { id: "rows" },
      el("thead", {}, el("tr", {}, ["Stage", "Start", "End", "Outcome", "", ""].map((title) => el("th", {}, title)))), body),
    summary),
  el("div", { id: "bar" },
    el("p", { id: "note", role: "status" }, note, " ", progress), el("div", { class: "buttons" }, Object.values(controls), picker)),
]);

const contested = takeDraft("Restored your earlier changes");
const unchecked = shownEpisodes().filter((each) => !isChecked(each));
const hasDoubt = (each) => rowsOf(each).some((row) => isDoubtful(row, each));
episode = [...unchecked.filter(hasDoubt), ...unchecked, ...shownEpisodes().filter(hasDoubt), ...shownEpisodes()][0];
whenResized(chart, (width) => {
  chartWidth = width;
  draw();
});
show(episode);
if (contested) {
  say(contested.length ? "warning" : "soft", "Your earlier changes are restored.",
    contested.length > 0 && ` The file has other changes to ${contested.join(", ")}; Undo shows those, and Save replaces them.`);
}
if (!isServed) {
  draftStore.watch(() => (takeDraft("Took changes from another tab") ? say("soft", "Took changes from another tab.") : draw()));
}
