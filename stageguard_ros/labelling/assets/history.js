// The labels as they stand, their undo history, and the draft that outlives a reload.
// Labels are a Map from an episode's name to its rows, in the order shown. None is ever changed.

const episodes = new Map(data.episodes.map((episode) => [episode.name, episode]));
const isServed = data.revision !== null;
const same = (a, b) => a === b || JSON.stringify(a) === JSON.stringify(b);

// A served page's tabs stay apart, as the server tells each when the other has saved.
const draftStore = browserStore(isServed ? "sessionStorage" : "localStorage", `stageguard-labels-${data.draft_key}`);
const original = new Map(data.labels), undoSteps = [], redoSteps = [];
let labels = original, saved = original, gesture = null, isDraftStored = true;

const rowsOf = (episode, from = labels) => from.get(episode.name);
const shownEpisodes = () => [...labels.keys()].filter((name) => episodes.has(name)).map((name) => episodes.get(name));
const changedNames = (from, to) => [...to.keys()].filter((name) => !same(from.get(name), to.get(name)));
const isUnsaved = () => labels.size !== saved.size || changedNames(saved, labels).length > 0;
// No proposal is empty, so an episode with no rows was emptied by a person.
const isChecked = (episode) => episode.given || !rowsOf(episode).length || !rowsOf(episode).every(isProposed);

// `change` maps labels to labels. Within one drag or one typed number, which is a `during`, each call
// replaces the last, so that the values passed on the way leave no trace.
function record(what, change, during = null) {
  if (during && during === gesture) labels = undoSteps.pop().labels;
  const next = change(labels), differs = !same([...next], [...labels]);
  gesture = differs ? during : null;
  if (differs) {
    undoSteps.push({ what, labels });
    redoSteps.length = 0;
    labels = next;
  }
  return differs;
}

// Undoes or redoes. Returns the step's name, and the episodes that it changed.
function travel(from, to) {
  const step = from.pop(), before = labels;
  to.push({ what: step.what, labels });
  [labels, gesture] = [step.labels, null];
  return { what: step.what, names: changedNames(before, labels) };
}

// Only differences are stored, since all of a browser's local files share a few megabytes.
const difference = (from, to) => ({
  order: [...to.keys()],
  changes: changedNames(from, to).map((name) => ({ name, was: from.get(name), rows: to.get(name) })),
});

function patched(from, { order, changes }) {
  const rows = new Map([...from, ...changes.map((change) => [change.name, change.rows])]);
  return new Map([...order, ...rows.keys()].filter((name) => rows.has(name)).map((name) => [name, rows.get(name)]));
}

function storeDraft() {
  const base = isServed ? saved : original;
  const draft = { labels: difference(base, labels), saved: difference(base, saved) };
  isDraftStored = draftStore.write(draft.labels.changes.length || draft.saved.changes.length ? draft : null);
}

// Returns null if that changed nothing, or else the episodes that the file has changed too.
function takeDraft(what) {
  const draft = draftStore.read();
  if (!isServed) saved = draft ? patched(original, draft.saved) : original;
  if (!record(what, () => (draft ? patched(original, draft.labels) : original))) return null;
  const isContested = ({ name, was, rows }) => !same(original.get(name), was) && !same(original.get(name), rows);
  return draft?.labels.changes.filter(isContested).map((change) => change.name) ?? [];
}
