// A user's marks on an audit's runs and events, and the outcomes file that they are saved as.

const OUTCOME_COLUMNS = ["episode", "outcome", "never_done", "event", "stage", "time", "mark", "version"];
const markStore = browserStore("localStorage", `stageguard-marks-${data.feedback.audit}`);
const painters = [];
const feedbackNote = el("p", { id: "note", role: "status" });

// By subject: [episode] for a run, and [episode, event, stage, time] for an event. Each entry says
// when it was made, so that copies from several pages can be merged. A cleared one has no `cells`.
const userMarks = new Map();
let savedAt = 0, isStored = true, followsLink = false;

const markOf = (subject) => userMarks.get(JSON.stringify(subject))?.cells;
const newestMark = () => [...userMarks.values()].reduce((newest, { at }) => Math.max(newest, at), savedAt);
const packedMarks = () => ({ audit: data.feedback.audit, savedAt, marks: [...userMarks] });

function markRows() {
  const rows = [...userMarks].filter(([, { cells }]) => cells).map(([key, { cells }]) => {
    const [episode, event, stage, time] = JSON.parse(key);
    return { episode, event, stage, time, ...cells, version: data.feedback.version };
  });
  return rows.sort((a, b) => compare(a.episode, b.episode) || (a.time ?? -1) - (b.time ?? -1));
}
const hasUnsavedMarks = () => newestMark() > savedAt && (savedAt > 0 || markRows().length > 0);

function mergeMarks(other) {
  if (other?.audit !== data.feedback.audit) return;
  savedAt = Math.max(savedAt, other.savedAt);
  for (const [key, entry] of other.marks) {
    if (entry.at > (userMarks.get(key)?.at ?? 0)) userMarks.set(key, entry);
  }
}

function storeMarks() {
  mergeMarks(markStore.read());
  isStored = markStore.write(packedMarks());
  paintMarks();
}

function setMark(subject, cells) {
  userMarks.set(JSON.stringify(subject), { cells, at: Math.max(Date.now(), newestMark() + 1) });
  storeMarks();
}

function paintMarks() {
  for (const paint of painters) paint();
  const count = markRows().length, unsaved = hasUnsavedMarks();
  refill(feedbackNote, { class: unsaved ? "warning" : "soft" },
    count || unsaved ? `Marks in this audit: ${count}, ${unsaved ? "not saved yet" : "saved"}.` : "Nothing is marked yet.",
    unsaved && !isStored && " This browser cannot store them, so a reload loses them.");
}

// Pressing the chosen one again clears the mark.
function toggles(subject, column, labels) {
  return Object.entries(labels).map(([value, label]) => {
    const isChosen = () => markOf(subject)?.[column] === value;
    const made = button(label, () => setMark(subject, isChosen() ? null : { [column]: value }));
    painters.push(() => made.setAttribute("aria-pressed", isChosen()));
    return made;
  });
}

function runControl(episode, stages) {
  const choices = ["", ...stages];
  const never = el("select", { "aria-label": "Stage never done" },
    choices.map((stage) => el("option", {}, stage ? `Never done: ${stage}` : "Never done: not said")));
  never.addEventListener("change", () => setMark([episode], { outcome: "failed", never_done: choices[never.selectedIndex] }));
  painters.push(() => {
    never.disabled = markOf([episode])?.outcome !== "failed";
    never.selectedIndex = choices.indexOf(markOf([episode])?.never_done ?? "");
  });
  return el("div", { class: "buttons", role: "group", "aria-label": `Outcome of ${episode}` },
    toggles([episode], "outcome", { success: "Succeeded", failed: "Failed" }), never);
}

const eventControl = (episode, { kind, stage, time }) =>
  el("div", { class: "buttons", role: "group", "aria-label": `${kind} of ${stage} at ${seconds(time)}` },
    toggles([episode, kind, stage, time], "mark", { right: "Right", wrong: "Wrong" }));

const feedbackUse = () =>
  el("p", { class: "soft" }, "Marks from all of this audit's pages are saved as one file, to train on: ",
    el("code", {}, "stageguard train RUNS --init BUNDLE --outcomes outcomes.csv --out NEW"));

function saveMarks() {
  mergeMarks(markStore.read());
  const at = newestMark(), rows = markRows();
  const kept = () => {
    savedAt = Math.max(savedAt, at);
    storeMarks();
  };
  refill(feedbackNote, { class: "warning" }, rows.length || savedAt
    ? download("outcomes.csv", csvText(OUTCOME_COLUMNS, rows), kept) : "Mark a run or an event first.");
}

// Some browsers give each local file its own storage, so links carry the marks too.
function carryMarks(event) {
  const link = event.target.closest?.("a[href]");
  if (!link || !userMarks.size) return;
  link.hash = `marks=${encodeURIComponent(JSON.stringify(packedMarks()))}`;
  followsLink = event.type === "click" && !(event.ctrlKey || event.metaKey || event.shiftKey);
}

function takeCarriedMarks() {
  if (!location.hash.startsWith("#marks=")) return;
  try {
    mergeMarks(JSON.parse(decodeURIComponent(location.hash.slice("#marks=".length))));
  } catch { /* A link that was copied in part. */ }
  history.replaceState(null, "", location.href.split("#")[0]);
  storeMarks();
}

// To be called after the page's controls are made.
function feedbackBar(index) {
  const refresh = () => {
    followsLink = false;
    mergeMarks(markStore.read());
    paintMarks();
  };
  refresh();
  takeCarriedMarks();
  markStore.watch(refresh);
  for (const name of ["click", "auxclick", "contextmenu"]) document.addEventListener(name, carryMarks);
  window.addEventListener("beforeunload", (leaving) => hasUnsavedMarks() && !followsLink && leaving.preventDefault());
  return el("div", { id: "bar" }, feedbackNote,
    el("div", { class: "buttons" },
      button("Save outcomes.csv", saveMarks, { id: "save" }), index && el("a", { href: index }, "Back to the list")));
}
