const { groups, pairs, task, words } = data;
const colourOf = (group) => `color: ${COLOURS[groups.indexOf(group) % COLOURS.length]}`;
const across = (key) => groups.flatMap((group) => group[key].map((each) => ({ group, each })));
const paragraphs = (lines, style = "") => lines.map((line) => el("p", { class: style }, line));
const pValue = (value) => (value < 1e-4 ? "< 0.0001" : String(Number(value.toPrecision(3))));
const span = (low, high) => `left: ${100 * low}%; width: ${100 * (high - low)}%`;
const policyColumn = { title: "Policy", value: ({ group }) => group.name };
const ifAny = (column) => (groups.some(column.value) ? [column] : []);

// A rate and its interval, on a track from 0 to 100%.
function rateRow(group, label, rate, [low, high], style = "") {
  const text = `${percent(rate)} (${percent(low)} to ${percent(high)})`;
  return el("div", { class: `rate ${style}` },
    el("span", {}, label),
    el("div", { class: "track", style: colourOf(group), role: "img", "aria-label": text },
      el("i", { class: "interval", style: span(low, high) }), el("i", { class: "dot", style: `left: ${100 * rate}%` })),
    el("span", { class: "number" }, text));
}

const rates = () => el("div", { id: "rates" },
  groups.map((group) => [
    rateRow(group, el("b", {}, group.name), group.success_rate, group.success_interval),
    group.corrected && rateRow(group, "corrected", group.corrected.value, group.corrected.interval, "corrected soft"),
  ]),
  el("div", { class: "rate soft" },
    el("span"), el("div", { class: "axis" }, [0, 0.5, 1].map((share) => el("span", {}, percent(share)))),
    el("span", { class: "number" }, "with 95% intervals")));

const counts = () => table("groups", [
  { title: "Policy", value: (group) => group.name },
  numeric("Runs", (group) => group.runs),
  numeric("Succeeded", (group) => group.successes),
  numeric("Failed", (group) => group.failed),
  numeric("Unknown", (group) => group.unknown),
  ifAny(numeric("Not started, not counted", (group) => group.not_started)),
  ifAny(numeric("Recordings not read", (group) => group.errors.length)),
  ifAny(numeric("Files missing", (group) => group.missing.length)),
  {
    title: "Causes of failure",
    value: (group) => Object.entries(group.causes).map(([cause, count]) => `${causeName(cause)}: ${count}`).join(", "),
  },
].flat(), groups);

const pairTable = () => table("pairs", [
  { title: "Pair", value: (pair) => pair.groups.join(" and ") },
  numeric("p", (pair) => pair.p_value, pValue),
  numeric("p after Holm's correction", (pair) => pair.adjusted_p_value, pValue),
  { title: "Better", value: (pair) => pair.better ?? "" },
], pairs);

const completion = ({ group, stage }) => el("div", { class: "completion" },
  el("div", { class: "track", style: colourOf(group) },
    el("i", { class: "interval", style: span(0, stage.reached / group.runs) }),
    el("i", { style: span(0, stage.completed / group.runs) })),
  percent(stage.completed / group.runs));

const stageTable = () => table("stages", [
  { title: "Stage", value: ({ index }) => index, show: ({ stage }) => stage.stage },
  policyColumn,
  { title: "Share that completed it", value: ({ group, stage }) => stage.completed / group.runs, show: completion },
  numeric("Reached", ({ stage }) => stage.reached),
  numeric("Completed", ({ stage }) => stage.completed),
  numeric("Failed here", ({ stage }) => stage.failed),
  numeric("Median time", ({ stage }) => stage.median_s, seconds),
  {
    title: "Middle half", number: true, value: ({ stage }) => stage.quartiles_s?.[0],
    show: ({ stage }) => stage.quartiles_s?.map(seconds).join(" to "),
  },
], groups[0].stages.flatMap((_, index) => groups.map((group) => ({ group, index, stage: group.stages[index] }))));

function runTable(id, rows, ...columns) {
  const name = ({ each }) => `${each.episode}${each.run > 1 ? `, run ${each.run}` : ""}`;
  const truth = ({ each }) => each.true_outcome;
  return table(id, [
    policyColumn,
    { title: "Recording", value: name, show: (row) => el("a", { href: row.each.page }, name(row)) },
    rows.some(truth) ? { title: "True outcome", value: truth, show: (row) => truth(row) && badge(truth(row)) } : [],
    { title: "Stopped at", value: ({ each }) => each.stage },
    columns,
  ].flat(), rows);
}

const cause = ({ each }) => (each.outcome === "success" ? "Called a success" : each.cause && causeName(each.cause));
const [failures, unknown, errors] = ["failures", "unknown_runs", "errors"].map(across);
const doubtStyle = data.holds_under_every_reading ? "" : "warning";

fill(main, {}, [
  el("h1", {}, task.name),
  el("p", { class: "soft" }, task.instruction),
  el("section", { id: "conclusion" },
    el("p", { class: "lead" }, words.conclusion),
    el("p", { class: "soft" }, words.test),
    words.doubt && el("p", { class: doubtStyle }, words.doubt),
    paragraphs(words.runs_needed)),
  section("Success rates", rates(), counts()),
  pairs.length > 1 && section("Pairs", pairTable()),
  words.corrections.length > 0 && section("Corrected for the monitor's errors",
    el("div", { id: "corrections" }, paragraphs(words.corrections)),
    el("p", { class: "soft" },
      "By double sampling, which assumes that the checked runs were picked at random among those with " +
      "the same verdict. The test above uses the monitor's verdicts alone.")),
  words.doubt && section("Runs that could not be told",
    el("div", { id: "readings" }, words.readings.map(({ title, text }) => el("p", {}, el("b", {}, `${title}: `), text))),
    unknown.length > 0 && runTable("unknown", unknown)),
  errors.length > 0 && section("Recordings that could not be read",
    table("errors", [
      policyColumn,
      { title: "Recording", value: ({ each }) => String(each.id) },
      { title: "Error", value: ({ each }) => each.error },
    ], errors)),
  section("Stages", stageTable(),
    el("p", { class: "soft" },
      "The pale bar is the share that reached the stage. A run that completed it fails there if it came " +
      "undone for good. Times are of the runs that ended with it done.")),
  section("Failures",
    failures.length === 0 ? "None." : runTable("failures", failures,
      { title: "Cause", value: cause }, { title: "What happened", value: ({ each }) => each.cause_text })),
  el("section", {}, el("a", { href: data.index }, "All recordings"), ", where you can mark their true outcomes."),
]);
