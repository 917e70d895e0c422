// Why a run failed or an event happened: the words, and the deciding region beside a demonstration.

const causePanel = el("section", { id: "cause", hidden: "", "aria-live": "polite" });

function markedFrame(jpeg, caption, region) {
  const box = region && el("div", { class: "region", role: "img", "aria-label": "The region that decided it" });
  if (region) {
    const shares = { left: region.left, top: region.top, width: region.right - region.left, height: region.bottom - region.top };
    for (const [side, share] of Object.entries(shares)) box.style[side] = `${100 * share}%`;
  }
  return el("figure", {},
    el("div", { class: "marked" }, el("img", { src: `data:image/jpeg;base64,${jpeg}`, alt: caption }), box),
    el("figcaption", {}, caption));
}

function causeFrames({ stage, cause_time: time, cause_region: region }) {
  const done = own(data.done_stills, stage) ?? {};
  const camera = region?.camera ?? Object.keys(done)[0];
  const still = latest(data.stills, time, "time_s");
  const then = still && own(still.images, camera), demonstrated = own(done, camera);
  // A very long recording may have no frame of that moment, and on another the box would mislead.
  const isOfMoment = then && Math.abs(still.time_s - time) < 0.25;
  return [
    then && markedFrame(then, `This run: ${camera} at ${seconds(still.time_s)}`, isOfMoment && region),
    demonstrated && markedFrame(demonstrated, `A demonstration: ${stage} done`),
  ].filter(Boolean);
}

// `subject` is a failed run or an event.
function showCause(subject) {
  const figures = causeFrames(subject);
  const what = subject.kind
    ? `${capitalised(subject.kind)} of ${subject.stage} at ${seconds(subject.time)}`
    : `${data.episode.runs.length > 1 ? `Run ${subject.run}` : "The run"} failed at ${subject.stage}`;
  causePanel.hidden = false;
  refill(causePanel, {},
    el("div", { class: "words" },
      el("h2", {}, what),
      el("p", { class: "lead" }, subject.cause_text),
      el("p", {}, "Cause: ", causeLabel(subject.cause), `, seen at ${seconds(subject.cause_time)}`),
      figures[0]?.querySelector(".region") && el("p", { class: "soft" }, "The box marks what spoke most against the stage.")),
    figures.length > 0 && el("div", { class: "pair" }, figures));
}
