const { summary, task, errors, missing } = data;
const stageNames = summary.stages.map(({ stage }) => stage);
const runs = data.episodes.flatMap((episode, index) => {
  const name = data.feedback.names[index];
  // A recording has one outcome, however many runs it holds.
  return episode.runs.map((run, n) => ({ ...run, episode, name, control: n === 0 && runControl(name, stageNames) }));
});
const runName = ({ episode, run }) => `${episode.id}${episode.runs.length > 1 ? `, run ${run}` : ""}`;
const outOf = (pair, label, style) => pair?.[1] > 0 && figure(`${pair[0]} of ${pair[1]}`, label, pair[0] ? style : "");
const verdicts = summary.run_verdicts;
const [low, high] = summary.success_interval.map(percent);
const columns = runColumns((run) => el("span", { title: run.cause_text }, causeName(run.cause)));
const causes = Object.entries(summary.causes)
  .map(([cause, counts]) => ({ cause, ...counts }))
  .filter((each) => each.failed_runs || each.events)
  .sort((a, b) => b.failed_runs - a.failed_runs || b.events - a.events);

fill(main, {}, [
  data.comparison && el("p", {}, el("a", { href: data.comparison }, "The comparison")),
  el("h1", {}, task.name),
  el("p", { class: "soft" }, task.instruction),
  el("section", { class: "figures", id: "figures" },
    summary.runs > 0 &&
      figure(percent(summary.success_rate), `of ${summary.runs} runs succeeded (95% interval ${low} to ${high})`),
    figure(summary.failed, "failed", summary.failed ? "failed" : ""),
    figure(summary.unknown, "could not be told"),
    errors.length > 0 && figure(errors.length, "not read", "error")),
  verdicts && el("section", { class: "figures", id: "truth" },
    outOf(verdicts.successes_found, "true successes found"),
    outOf(verdicts.false_successes, "true failures called a success", "failed"),
    outOf(verdicts.never_done_advanced, "advanced a stage never done", "failed"),
    summary.advance?.f1 != null && figure(summary.advance.f1.toFixed(2), "transition F1 against the labels"),
    outOf(summary.wrong_advances, "advances were wrong", "failed")),
  causes.length > 0 && section("Causes",
    table("causes", [
      { title: "Cause", value: (each) => causeName(each.cause) },
      numeric("Failed runs", (each) => each.failed_runs),
      numeric("Regressions, stalls and timeouts in all runs", (each) => each.events),
    ], causes)),
  section("Stages",
    table("stages", [
      { title: "Stage", value: (stage) => stage.stage },
      numeric("Runs that failed here", (stage) => stage.failed),
      numeric("Runs that completed it", (stage) => stage.completed),
      numeric("Median time", (stage) => stage.median_s, seconds),
      numeric("Longest time", (stage) => stage.longest_s, seconds),
    ], summary.stages)),
  errors.length > 0 && section("Recordings that could not be read",
    table("errors", [
      { title: "Recording", value: (error) => String(error.id) },
      { title: "Error", value: (error) => error.error },
    ], errors)),
  data.export_errors.length > 0 && section("Files that could not be written",
    table("export-errors", [
      { title: "Recording", value: (error) => String(error.id) },
      { title: "Error", value: (error) => error.error },
    ], data.export_errors)),
  missing.length > 0 && section("Skipped, as their files are missing", missing.join(", ")),
  section("Runs",
    feedbackUse(),
    table("runs", [
      { title: "Recording", value: runName, show: (run) => el("a", { href: run.episode.page }, runName(run)) },
      ...(verdicts ? [{ title: "True outcome", value: (run) => run.episode.true_outcome ?? "" }] : []),
      ...columns.slice(0, 3),
      { title: "Your mark", value: (run) => markOf([run.name])?.outcome ?? "", show: (run) => run.control },
      ...columns.slice(3),
      numeric("Warnings", (run) => run.episode.warnings.length),
      ...summary.stages.map(({ stage }) =>
        numeric(stage, (run) => own(run.stage_durations_s, stage), seconds)),
    ], runs)),
  feedbackBar(),
]);
