// Saving and loading the labels file, and asking the server for new proposals.

let revision = data.revision, isSaving = false, isProposing = false;

const ids = (chosen) => chosen.slice(0, 5).map((each) => each.id).join(", ") + (chosen.length > 5 ? " and more" : "");

// Shows the first row that the commands would refuse, if there is one.
function showsError(refusal) {
  for (const each of shownEpisodes()) {
    const index = rowsOf(each).findIndex((row, _, rows) => errorOf(row, rows, each.duration_s));
    if (index < 0) continue;
    show(each, index);
    say("error", `${refusal}: mend ${describe(rowsOf(each)[index])} in ${each.id}. ${noteOf(rowsOf(each)[index], each)[1]}`);
    return true;
  }
  const isEmpty = [...labels.values()].every((rows) => !rows.length);
  if (isEmpty) say("error", `${refusal}: no episode has a row.`);
  return isEmpty;
}

// What is saved all the same, but may be a slip.
function caveats() {
  const tests = {
    "No rows": (rows) => !rows.length,
    "Warnings": (rows) => rows.some((row) => warningOf(row, rows)),
    "Never finished": (rows) => rows.length && neverDone(rows).length,
  };
  return Object.entries(tests).map(([what, test]) => [what, shownEpisodes().filter((each) => test(rowsOf(each)))])
    .filter(([, found]) => found.length).map(([what, found]) => `${what}: ${ids(found)}. `).join("");
}

async function post(path, sent) {
  const headers = { "Content-Type": "text/csv", "If-Match": `"${revision}"` };
  const response = await fetch(path, { method: "POST", headers, body: labelsText(sent) }).catch(() => {
    throw new Error("the server does not answer; start it again with the same --port");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function downloadLabels() {
  const sent = labels;
  say("warning", caveats(), download(data.file_name, labelsText(sent), () => {
    if (!isServed) saved = sent;
    changed("soft", `Move it over the ${data.file_name} that the commands read.`);
  }));
}

async function save() {
  if (isSaving || showsError("Not saved")) return;
  if (!isServed) return downloadLabels();
  const sent = labels, notes = caveats();
  isSaving = true;
  try {
    ({ revision } = await post("save", sent));
    saved = sent;
    changed(notes ? "warning" : "success", `Saved to ${data.file_name}. ${notes}`);
  } catch (error) {
    say("error", `Not saved: ${error.message}. `, button("Download a copy", downloadLabels));
  }
  isSaving = false;
}

async function load(file) {
  try {
    const found = await readLabels(file), next = new Map([...labels, ...found]);
    const replaced = shownEpisodes().filter((each) => isChecked(each) && !same(rowsOf(each), rowsOf(each, next)));
    const absent = shownEpisodes().filter((each) => !found.has(each.name));
    record(`Loaded ${file.name}`, () => next);
    if (!isServed) saved = new Map([...saved, ...found]);
    changed(replaced.length ? "warning" : "success", `Loaded ${file.name}. `,
      absent.length > 0 && `Not in it, and left as they were: ${ids(absent)}. `,
      replaced.length > 0 && `It replaced the checked rows of ${ids(replaced)}; Undo brings them back.`);
  } catch (error) {
    say("error", `${file.name} was not loaded, and nothing has changed: ${error.message}.`);
  }
}

// Whether an episode is checked is asked when the answer arrives, since work goes on meanwhile.
function takeProposals(proposals) {
  const fresh = proposals.filter(([name, rows]) => rows.length && !isChecked(episodes.get(name)));
  const names = new Set(fresh.map(([name]) => name)), before = labels;
  const next = new Map([...labels].map((entry) => (names.has(entry[0]) ? fresh.shift() : entry)));
  if (names.has(episode.name)) drag = null;
  record("Proposed again", () => next);
  changed("success", `Proposed again. Episodes that changed: ${changedNames(before, labels).length} of ${names.size}.`);
}

async function proposeAgain() {
  if (isProposing || showsError("Nothing was proposed")) return;
  if (shownEpisodes().every(isChecked)) return say("soft", "Every episode is checked, so there is nothing to propose.");
  isProposing = true;
  say("soft", "Proposing again. You can go on meanwhile; episodes that you touch are kept.");
  try {
    takeProposals((await post("propose", labels)).labels);
  } catch (error) {
    say("error", `Nothing was proposed: ${error.message}.`);
  }
  isProposing = false;
  draw();
}
