const { episode, task, stills } = data;
const series = data.series.map(([time, progress, probability, stage, state]) => ({
  time, progress, probability, stage, state,
}));
// Labels, marks and spans number the times of a repeated stage.
for (const event of episode.transitions) event.stage += event.repetition ? `#${event.repetition}` : "";
const [nameInFiles] = data.feedback.names;
const truth = episode.true_transitions;
const duration = Math.max(episode.duration_s, 0.1);
const stalls = episode.runs.flatMap((run) => run.stalls);
const blindSpans = episode.runs.flatMap((run) => run.blind_spans);

const LEFT = 58, RIGHT = 18, BAND = 26, PLOT = 150;
let chartWidth = 0;
const plotTop = (truth ? 2 : 1) * (BAND + 6) + 10;
const plotBottom = plotTop + PLOT;
const x = (time) => LEFT + (Math.min(time, duration) / duration) * (chartWidth - LEFT - RIGHT);
const y = (share) => plotBottom - share * PLOT;

function stageBand(label, row, spans) {
  const top = row * (BAND + 6);
  const blocks = spans.map((span) => {
    const width = Math.max(1, x(span.end) - x(span.start) - 1);
    const colour = COLOURS[task.stages.indexOf(span.stage) % COLOURS.length];
    return svg("svg", { class: "stage", x: x(span.start), y: top, width, height: BAND },
      svg("title", {}, `${span.stage}: ${seconds(span.start)} to ${seconds(span.end)}`),
      svg("rect", { width, height: BAND, rx: 3, fill: colour }),
      width > 24 && svg("text", { x: 6, y: 17 }, span.stage));
  });
  return [svg("text", { x: LEFT - 8, y: top + 17, "text-anchor": "end" }, label), blocks];
}

function trueSpans() {
  const spans = [];
  let active = task.stages[0], start = 0;
  for (const event of [...truth, { time: duration }]) {
    const stage = event.kind === "advance" ? event.stage : active;
    if (stage) spans.push({ stage, start, end: event.time });
    [active, start] = [event.active_stage, event.time];
  }
  return spans;
}

// The pen lifts wherever the monitor could not tell.
function path(key, style) {
  let pen = "M";
  const steps = series.map((point, index) => {
    const before = series[index - 1]?.time ?? point.time;
    if (blindSpans.some((span) => before < span.end && point.time > span.start)) pen = "M";
    if (point.state === "unknown") return "";
    const step = `${pen}${x(point.time).toFixed(1)},${y(point[key]).toFixed(1)}`;
    pen = "L";
    return step;
  });
  return svg("path", { class: style, d: steps.join("") });
}

function axes() {
  return [
    [0, 0.5, 1].map((share) => [
      svg("line", { class: "grid", x1: LEFT, x2: x(duration), y1: y(share), y2: y(share) }),
      svg("text", { x: LEFT - 8, y: y(share) + 4, "text-anchor": "end" }, percent(share)),
    ]),
    timeTicks(duration, chartWidth - LEFT - RIGHT, x, plotBottom + 18),
  ];
}

const shade = (kind) => (span) =>
  svg("rect", {
    class: `span ${kind}`, x: x(span.start), y: plotTop,
    width: Math.max(2, x(span.end) - x(span.start)), height: PLOT,
  }, svg("title", {}, `${kind}: ${span.reason}`));

const MARKS = { advance: "m0,-7l7,12h-14z", regress: "m0,7l7,-12h-14z", timeout: "m-5,-5h10v10h-10z" };
const marks = () => episode.transitions.filter((event) => MARKS[event.kind]).map((event) =>
  svg("path", {
    class: `mark ${event.kind}`,
    d: `M${x(event.time)},${y(latest(series, event.time, "time").progress)}${MARKS[event.kind]}`,
  }, svg("title", {}, `${event.kind} ${event.stage}`)));

const cursor = svg("line", { id: "cursor", y1: 0, y2: plotBottom });
const chart = svg("svg", { id: "chart", height: plotBottom + 24, role: "img", "aria-label": "Stages and progress" });

function drawChart(width) {
  chartWidth = width;
  refill(chart, {},
    stageBand("Monitor", 0, episode.runs.flatMap((run) => run.stage_spans)),
    truth && stageBand("Labels", 1, trueSpans()),
    axes(), stalls.map(shade("stall")), blindSpans.map(shade("blind")),
    path("probability", "belief"), path("progress", "curve"), marks(), cursor);
  seek(Number(scrubber.value));
}

const frames = el("div", { class: "frames", id: "frames" });
const now = el("div", { id: "now" });
const play = el("button", {}, "Play");
const scrubber = el("input", { id: "scrubber", type: "range", max: duration, step: "any", "aria-label": "Time" });

function seek(wanted) {
  const time = Math.max(0, Math.min(duration, wanted));
  const point = latest(series, time, "time");
  const blind = blindSpans.find((span) => span.start <= time && time < span.end);
  const state = blind ? "unknown" : point.state;
  const event = episode.transitions.findLast((each) => each.time <= time + 1e-3);
  scrubber.value = time;
  fill(cursor, { x1: x(time), x2: x(time) }, []);
  frames.replaceChildren(...framesAt(stills, time));
  refill(now, {}, [
    el("p", {}, el("b", {}, seconds(time)), " ", badge(state)),
    el("p", {}, "Stage: ", task.stages[point.stage] ?? "all done"),
    state !== "unknown" &&
      [el("p", {}, `Task progress: ${percent(point.progress)}`),
        el("p", {}, `Probability that the stage is done: ${percent(point.probability)}`)],
    event && el("p", { class: "soft" }, `Last event, at ${seconds(event.time)}: ${event.explanation}`),
  ]);
}

let player = null;
function setPlaying(playing) {
  clearInterval(player);
  player = null;
  play.textContent = playing ? "Pause" : "Play";
  if (!playing) return;
  if (Number(scrubber.value) >= duration - 0.01) seek(0);
  player = setInterval(() => {
    seek(Number(scrubber.value) + 0.1);
    if (Number(scrubber.value) >= duration - 0.01) setPlaying(false);
  }, 100);
}
play.addEventListener("click", () => setPlaying(player === null));
scrubber.addEventListener("input", () => seek(Number(scrubber.value)));
for (const name of ["pointerdown", "pointermove"]) {
  chart.addEventListener(name, (pointer) => {
    if (!pointer.buttons) return;
    const place = pointer.clientX - chart.getBoundingClientRect().left;
    seek(((place - LEFT) / (chartWidth - LEFT - RIGHT)) * duration);
  });
}

// `subject` is a run or an event. One with a cause opens at the moment that shows it.
function select(subject) {
  setPlaying(false);
  if (subject.cause) showCause(subject);
  seek(subject.cause_time ?? subject.time ?? subject.end);
}

function reveal(subject) {
  select(subject);
  (subject.cause ? causePanel : frames).scrollIntoView({ block: "nearest", behavior: "smooth" });
}

function eventCard(event) {
  const card = el("button", { class: "event" },
    el("div", { class: "frames" }, framesAt(stills, event.time)),
    el("div", {},
      el("p", {}, el("b", {}, seconds(event.time)), " ", badge(event.kind), " ", event.stage,
        event.cause && [": ", causeLabel(event.cause)]),
      el("p", { class: "soft" }, event.explanation)));
  card.addEventListener("click", () => reveal(event));
  const canBeMarked = ["advance", "regress"].includes(event.kind);
  return el("div", { class: "event-row" }, card, canBeMarked && eventControl(nameInFiles, event));
}

function comparison() {
  const offset = (label) => {
    const alike = episode.transitions.filter((e) => e.kind === label.kind && e.stage === label.stage);
    const offsets = alike.map((event) => event.time - label.time);
    return offsets.sort((a, b) => Math.abs(a) - Math.abs(b))[0];
  };
  return section("Against the labels",
    el("p", {}, describeMatches("advances", episode.matches.advance), " ",
      describeMatches("regressions", episode.matches.regress),
      ` Advances of a stage that was not done: ${episode.wrong_advances}.`),
    table("labels", [
      { title: "Event", value: (label) => label.kind, show: (label) => badge(label.kind) },
      { title: "Stage", value: (label) => label.stage },
      numeric("Labelled", (label) => label.time, seconds),
      numeric("Monitor's nearest", offset, (value) => (value < 0 ? "" : "+") + seconds(value)),
    ], truth));
}

const metric = (title, name) => numeric(title, (run) => run.metrics[name], percent);
fill(main, {}, [
  data.index && el("p", {}, el("a", { href: data.index }, "All recordings")),
  el("h1", {}, String(episode.id), [...new Set(episode.runs.map((run) => run.outcome))].map(badge)),
  el("p", { class: "soft" }, task.instruction),
  episode.true_outcome && el("p", { id: "true-outcome" }, "True outcome: ", badge(episode.true_outcome)),
  episode.warnings.map((warning) => el("p", { class: "warning" }, warning)),
  causePanel,
  el("section", {},
    el("div", { class: "viewer" }, frames, now), chart,
    el("div", { class: "controls" }, play, scrubber),
    el("p", { class: "legend soft" },
      el("span", { style: "color: var(--accent)" }, "\u2501 task progress"),
      el("span", {}, "\u2505 probability that the stage is done"),
      el("span", { class: "advance" }, "\u25B2 advance"), el("span", { class: "regress" }, "\u25BC regress"),
      el("span", { class: "stall" }, "\u25A0 stall or timeout"), el("span", { class: "blind" }, "\u25A0 blind"))),
  section("What really happened",
    runControl(nameInFiles, task.stages),
    episode.runs.length > 1 && el("p", { class: "soft" }, "A recording has one outcome: success if any run succeeded."),
    el("p", { class: "soft" },
      "Each event below can be marked too. An advance is right if the stage really was done at that " +
      "moment, and a regress if it really was not."),
    feedbackUse()),
  section("Runs",
    table("runs", [
      { title: "Run", value: (run) => run.run },
      ...runColumns((run) => button(causeName(run.cause), () => reveal(run))),
      metric("Milestone", "milestone"), metric("Most progress", "max_progress"),
      metric("Path efficiency", "path_efficiency"), metric("Regret", "regret"),
      metric(`Stagnation at ${data.rate_hz} Hz`, "stagnation"),
    ], episode.runs)),
  truth && comparison(),
  section("Events", episode.transitions.length ? episode.transitions.map(eventCard) : "None."),
  el("p", { class: "soft", id: "source" }, episode.path),
  feedbackBar(data.index),
]);
whenResized(chart, drawChart);

// Open where there is most to see: what made a run fail, or else the first trouble.
const trouble = episode.transitions.find((e) => ["regress", "stall", "timeout", "blind"].includes(e.kind));
select(episode.runs.find((run) => run.outcome === "failed") ?? trouble ?? { time: 0 });
