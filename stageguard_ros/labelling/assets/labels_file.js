// The labels file, read by the rules of StageGuard's own reader. A fault is thrown with its fix.

const NEEDED = data.columns.slice(0, 4);
const MAX_FILE_BYTES = 64 << 20;

const labelsText = (from) => csvText(data.columns,
  [...from].flatMap(([episode, rows]) => rows.map((row) => ({ episode, ...row, version: data.version }))));

function decode(bytes) {
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.slice(0, 2).join()] ?? "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n").normalize("NFC");
  } catch {
    throw new Error("it is not UTF-8 text; save it as CSV in UTF-8");
  }
}

// Each record's line and cells. `first` is the number of the text's first line.
function* records(text, delimiter, first) {
  const cell = new RegExp(` *(?:"([^"]*(?:""[^"]*)*)"|(?![ "])([^${delimiter}\\n]*))([${delimiter}\\n]|$)`, "y");
  for (let line = first, cells = []; ;) {
    const found = cell.exec(text);
    if (!found) throw new Error(`line ${line} is not valid CSV; check its quotes`);
    const [whole, quoted, plain, after] = found;
    cells.push((quoted?.replaceAll('""', '"') ?? plain).replace(/\s+/g, " ").trim().replace(/^'(?=[=+\-@])/, ""));
    if (after !== delimiter) yield [line, cells.splice(0)];
    if (!after) return;
    line += whole.split("\n").length - 1;
  }
}

const columnName = (cell) =>
  cell.replaceAll('"', "").trim().toLowerCase().replace(/[ -]+/g, "_").replace(/_(s|\(s\))$/, "");

function checkHeader(header) {
  const twice = [...NEEDED, "outcome"].find((name) => header.indexOf(name) !== header.lastIndexOf(name));
  if (twice) throw new Error(`it has two '${twice}' columns; remove one`);
  // Without its outcome a failed attempt would be taken for a success.
  const close = header.find((name) => /^(out|o?u?t?come|result$|status$|success$)/.test(name));
  if (close && !header.includes("outcome")) throw new Error(`it has a column '${close}'; name it 'outcome' or remove it`);
}

function readTable(text) {
  const lines = text.split("\n");
  const candidates = lines.slice(0, 20).flatMap((line, at) =>
    [...",;\t|"].map((delimiter) => ({ at, delimiter, header: line.split(delimiter).map(columnName) })));
  const lacking = (each) => NEEDED.filter((name) => !each.header.includes(name));
  const nearest = candidates.reduce((best, each) => (lacking(each).length < lacking(best).length ? each : best));
  const { at, delimiter, header } = nearest, missing = lacking(nearest);
  if (missing.length) {
    const what = missing.length < NEEDED.length ? `'${missing.join("' or '")}' column` : "header";
    throw new Error(`it has no ${what}; start it with ${NEEDED.join(",")}`);
  }
  const keys = new Set(data.episodes.map((episode) => episodeKey(episode.name)));
  const isComment = (cell) => cell.startsWith("#") && !(header[0] === "episode" && keys.has(cell));
  checkHeader(header);
  return [...records(lines.slice(at + 1).join("\n"), delimiter, at + 2)]
    .filter(([, cells]) => cells.some(Boolean) && !isComment(cells[0]) && !same(cells.map(columnName), header))
    .map(([line, cells]) => {
      if (cells.slice(header.length).some(Boolean)) {
        throw new Error(`line ${line} has more cells than the header; name every column, and quote each cell that holds a comma`);
      }
      return { ...Object.fromEntries(data.columns.map((name) => [name, cells[header.indexOf(name)] ?? ""])), line };
    });
}

// A spreadsheet turns 007 into 7 or 7.0. An apostrophe keeps a name from being a formula or a comment.
const episodeKey = (text) => text.replace(/^'+ ?(?=[=+\-@#])/, "").replace(/^0*([0-9]+)([.,]0+)?$/, "$1");
const isAmbiguous = (text) => /^[1-9][0-9]{0,2},[0-9]{3}(?![0-9])/.test(text);

// From seconds, mm:ss or hh:mm:ss. NaN for anything else.
function toSeconds(text) {
  const plain = text.toLowerCase().replace(",", "."), number = new RegExp(`^(?:${data.number})$`).exec(plain);
  if (number) return Number(number[1]);
  const [, hours, minutes, rest, half] = new RegExp(`^(?:${data.clock})$`).exec(plain) ?? [];
  return 3600 * (half ? (hours % 12) + 12 * (half === "p") : hours ?? 0) + 60 * minutes + Number(rest);
}

// A bare name of a repeated stage means the time that is due, a retry in this round, or else the next.
function numberRepeats(rows) {
  const timesOf = (name) => stages.filter((stage, index) => stage === name || data.repeats[index][0] === name);
  const repetition = (stage) => data.repeats[stages.indexOf(stage)]?.[1], settled = [];
  for (const row of inTimeOrder(rows)) {
    const named = timesOf(row.stage), due = named.length > 1 && dueAt(settled, row.end);
    const done = named.filter((stage) => named.length > 1 && isDoneAt(settled, stage, row.end));
    const choices = [...(isAttempt(row) ? [] : done.slice(-1)), due,
      ...done.filter((stage) => repetition(stage) === repetition(due)), ...named.filter((stage) => !done.includes(stage))];
    row.stage = choices.find((stage) => named.includes(stage)) ?? named.at(-1);
    settled.push(row);
  }
}

function rowFrom(cells, fileName, hasDecimalCommas) {
  const refuse = (why) => { throw new Error(`line ${cells.line}: ${why}`); };
  const [start, end] = ["start", "end"].map((column) => {
    const text = cells[column], time = toSeconds(text);
    if (isAmbiguous(text) && !hasDecimalCommas) refuse(`${column} is '${text}', which reads two ways; use a decimal point`);
    if (!Number.isFinite(time)) refuse(`${column} is '${text.slice(0, 40)}'; write seconds as a plain number such as 2.5, or as mm:ss`);
    return round(time);
  });
  const outcome = cells.outcome.toLowerCase() || "done", version = Number(cells.version.replace(",", ".") || 1);
  if (!(version >= 1 && version <= data.version)) refuse(`the version is '${cells.version}'; upgrade StageGuard`);
  if (!cells.episode) refuse("the episode is empty; fill it in on every row");
  if (!instructions.has(cells.stage) && !data.repeats.some(([name]) => name === cells.stage)) refuse(`the task has no stage '${cells.stage}'; use one of ${stages.join(", ")}`);
  if (!OUTCOMES.includes(outcome)) refuse(`the outcome is '${outcome}'; use ${OUTCOMES.join(", ")}`);
  if (!(start >= 0 && start <= end)) refuse(`the row runs from ${start} to ${end}; put the end after the start`);
  return { stage: cells.stage, start, end, outcome, source: cells.source || fileName, doubt: cells.doubt };
}

// Each episode's rows, under the page's name for it where the page has it.
async function readLabels(file) {
  if (file.size > MAX_FILE_BYTES) throw new Error("it is over 64 MiB; is it the right file?");
  const table = readTable(decode(new Uint8Array(await file.arrayBuffer()))).filter((row) => !data.groups.includes(row.stage));
  const hasDecimalCommas = table.some((row) => [row.start, row.end].some((text) => text.includes(",") && !isAmbiguous(text)));
  const keys = new Set(table.map((row) => episodeKey(row.episode)));
  const known = new Map(data.episodes.map((episode) =>
    [[episodeKey(episode.name), String(episode.number ?? "")].find((key) => keys.has(key)), episode]));
  const found = new Map();
  for (const cells of table) {
    const key = episodeKey(cells.episode), episode = known.get(key), name = episode?.name ?? key.replace(/^#/, "'#");
    if (!found.has(name)) found.set(name, []);
    // In a short recording, 4,550 cannot be thousands of seconds.
    found.get(name).push(rowFrom(cells, file.name, hasDecimalCommas || episode?.duration_s < 999));
  }
  if (![...found.keys()].some((name) => episodes.has(name))) {
    throw new Error("it has no rows for this page's episodes; is it the right file?");
  }
  const last = table.reduce((most, row) => Math.max(most, toSeconds(row.end)), 0);
  if (last > 0 && last < data.day_fraction) throw new Error("its times look like fractions of a day; format them as hh:mm:ss.000");
  for (const rows of found.values()) numberRepeats(rows);
  return found;
}
