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
  const { at, delimiter, header } = candidates.find((each) => NEEDED.every((name) => each.header.includes(name))) ?? {};
  if (!header) throw new Error(`it has no header; start it with ${NEEDED.join(",")}`);
  checkHeader(header);
  return [...records(lines.slice(at + 1).join("\n"), delimiter, at + 2)]
    .filter(([, cells]) => cells.some(Boolean) && !cells[0].startsWith("#") && !same(cells.map(columnName), header))
    .map(([line, cells]) => {
      if (cells.slice(header.length).some(Boolean)) {
        throw new Error(`line ${line} has more cells than the header; quote each cell that holds a comma`);
      }
      return { ...Object.fromEntries(data.columns.map((name) => [name, cells[header.indexOf(name)] ?? ""])), line };
    });
}

// A spreadsheet turns 007 into 7 or 7.0.
const episodeKey = (text) => text.replace(/^0*([0-9]+)([.,]0+)?$/, "$1");
const isAmbiguous = (text) => /^[1-9][0-9]{0,2},[0-9]{3}$/.test(text);

function rowFrom(cells, fileName, hasDecimalCommas) {
  const refuse = (why) => { throw new Error(`line ${cells.line}: ${why}`); };
  const [start, end] = ["start", "end"].map((column) => {
    const text = cells[column];
    if (isAmbiguous(text) && !hasDecimalCommas) refuse(`${column} is '${text}', which reads two ways; use a decimal point`);
    if (!/^[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[+-]?[0-9]{1,2})?$/i.test(text)) {
      refuse(`${column} is '${text}'; write seconds as a plain number such as 2.5`);
    }
    return round(Number(text.replace(",", ".")));
  });
  const outcome = cells.outcome.toLowerCase() || "done", version = Number(cells.version.replace(",", ".") || 1);
  if (!(version >= 1 && version <= data.version)) refuse(`the version is '${cells.version}'; upgrade StageGuard`);
  if (!cells.episode) refuse("the episode is empty; fill it in on every row");
  if (!instructions.has(cells.stage)) refuse(`the task has no stage '${cells.stage}'; use one of ${stages.join(", ")}`);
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
    const key = episodeKey(cells.episode), episode = known.get(key), name = episode?.name ?? key;
    if (!found.has(name)) found.set(name, []);
    // In a short recording, 4,550 cannot be thousands of seconds.
    found.get(name).push(rowFrom(cells, file.name, hasDecimalCommas || episode?.duration_s < 999));
  }
  if (![...found.keys()].some((name) => episodes.has(name))) {
    throw new Error("it has no rows for this page's episodes; is it the right file?");
  }
  return found;
}
