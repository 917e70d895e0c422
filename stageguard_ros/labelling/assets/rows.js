// One episode's rows: what is wrong with them, and the edits. An edit returns new rows.

const instructions = new Map(data.stages);
const stages = [...instructions.keys()];
const OUTCOMES = ["done", "failed", "undone"];

const round = (at) => Math.round(1000 * at) / 1000;
const isAttempt = (row) => row.outcome !== "undone";
const isProposed = (row) => data.proposed.includes(row.source);
const corrected = (row, cells = {}) => ({ ...row, ...cells, source: "corrected", doubt: "" });
const newRow = (stage, start, end, outcome) => corrected({ stage, start, end, outcome });
const describe = (row) => `${row.stage} (${row.start} to ${row.end} s, ${row.outcome})`;
const inTimeOrder = (rows) => rows.toSorted((a, b) => a.end - b.end || a.start - b.start);
const attemptAt = (rows, time) => rows.findIndex((row) => isAttempt(row) && row.start <= time && time < row.end);
const isEverDone = (rows, stage) => rows.some((row) => row.stage === stage && row.outcome === "done");
// An optional part may be left out, but only as a whole.
const neverDone = (rows) => stages.filter((stage, index) => !isEverDone(rows, stage) &&
  !data.optional.some((part) => part.includes(index) && !part.some((each) => isEverDone(rows, stages[each]))));
const comesBefore = (one, other) => data.before[stages.indexOf(other)].includes(stages.indexOf(one));
const isDoneAt = (rows, stage, time) =>
  inTimeOrder(rows).findLast((row) => row.stage === stage && row.end <= time)?.outcome === "done";

// What the commands refuse.
function errorOf(row, rows, duration) {
  if (row.start < 0) return "The start must not be negative.";
  if (row.end < row.start) return "The end must not lie before the start.";
  if (row.end > duration + data.overrun_s) return `It ends after the recording, which lasts ${seconds(duration)}.`;
  const own = inTimeOrder(rows.filter((other) => other.stage === row.stage));
  const last = own[own.indexOf(row) - 1];
  if (!isAttempt(row)) return last?.outcome === "done" ? "" : "It is not done before it comes undone.";
  return last && row.start < last.end ? "It overlaps another row of this stage." : "";
}

// What the commands warn of.
function warningOf(row, rows) {
  if (!isAttempt(row)) return "";
  const shared = (other) => Math.min(row.end, other.end) - Math.max(row.start, other.start);
  const other = rows.find((each) => isAttempt(each) && each.stage !== row.stage && shared(each) > data.overlap_s);
  if (other) return `It overlaps ${other.stage}.`;
  const skipped = neverDone(rows).filter((stage) => comesBefore(stage, row.stage));
  return row.outcome === "done" && skipped.length ? `It is done, but no row completes ${skipped.join(", ")}.` : "";
}

const withCells = (rows, index, cells) => rows.with(index, corrected(rows[index], cells));
const confirmed = (row) => (isProposed(row) || row.doubt ? { ...row, source: "checked", doubt: "" } : row);

// What starts at the boundary follows it, up to the next attempt. No other end ever does, so
// boundaries that meet come apart again.
function withEnd(rows, index, end) {
  const row = rows[index];
  const next = rows.findIndex((other, n) => n > index && isAttempt(other));
  const follows = (other, n) => n > index && (next < 0 || n <= next) && other.start === row.end;
  // A stage that comes undone ends no attempt. It only keeps its own retry from starting before it.
  const isPushed = (other, n) => n === next && other.stage === row.stage && other.start < end;
  const moves = isAttempt(row) ? follows : isPushed;
  return withCells(rows, index, { end }).map((other, n) => (moves(other, n) ? { ...other, start: end } : other));
}

// A neighbour is marked as corrected, or the file would not show that the episode was touched.
function withoutRow(rows, index) {
  const gone = rows[index], rest = rows.toSpliced(index, 1), next = rest[index];
  if (gone.outcome === "failed" && next?.stage === gone.stage && isAttempt(next) && next.start === gone.end) {
    return withCells(rest, index, { start: gone.start });
  }
  return rest.length && rest.every(isProposed) ? withCells(rest, Math.max(0, index - 1), {}) : rest;
}

function inserted(rows, row) {
  const later = rows.findIndex((other) => other.end > row.end);
  return rows.toSpliced(later < 0 ? rows.length : later, 0, row);
}

const attemptAround = (rows, time) => rows.findIndex((row) => isAttempt(row) && row.start < time && time < row.end);
const lastEnd = (rows, time) => Math.max(0, ...rows.filter((row) => row.end <= time).map((row) => row.end));

// The first stage that is neither done nor left out, of the group that is furthest along.
function dueAt(rows, time) {
  const done = stages.filter((each) => isDoneAt(rows, each, time)), needed = neverDone(rows.filter((row) => row.end <= time));
  const isLeftOut = (stage) => !isEverDone(rows, stage) && !needed.includes(stage) && done.some((each) => comesBefore(stage, each));
  const left = stages.filter((each) => !done.includes(each) && !isLeftOut(each));
  const begun = (stage) => done.filter((each) => comesBefore(each, stage)).length;
  return left.filter((stage) => !left.some((each) => comesBefore(each, stage))).toSorted((a, b) => begun(b) - begun(a))[0];
}

// A row for the stage that is due. Within an attempt it takes over the first part, which
// has failed if it is of the same stage. Null where there is nothing to add.
function withRowEndingAt(rows, time) {
  const stage = dueAt(rows, time), index = attemptAround(rows, time);
  const start = Math.max(lastEnd(rows, time), rows[index]?.start ?? 0);
  if (stage === undefined || start === time) return null;
  if (index < 0) return inserted(rows, newRow(stage, start, time, "done"));
  const outcome = rows[index].stage === stage ? "failed" : "done";
  return inserted(rows.with(index, { ...rows[index], start: time }), newRow(stage, start, time, outcome));
}

// The last stage that is done comes undone, and the attempt under way fails with it.
function withUndoneAt(rows, time) {
  const done = inTimeOrder(rows).findLast((row) => row.end < time && isDoneAt(rows, row.stage, time));
  if (!done) return null;
  const index = attemptAround(rows, time), running = rows[index];
  const split = running && running.stage !== done.stage
    ? inserted(rows.with(index, { ...running, start: time }), newRow(running.stage, running.start, time, "failed"))
    : rows;
  return inserted(split, newRow(done.stage, done.end, time, "undone"));
}
