// What changed in training: the measures, and each feature's importance.

const FEW_STEPS = 3;

// Lines with a legend; a band spans `min` to `max` where they differ. Says whether there is one.
function drawLines(id, series, xTitle, yaxis) {
  const traces = series.flatMap(({ name, step, mean, min, max }, k) => {
    const color = PALETTE[k % PALETTE.length];
    const mode = step.length > FEW_STEPS ? "lines" : "lines+markers";
    const line = { x: step, y: mean, name: plain(shortened(name, 40)), mode, line: { color, dash: k < PALETTE.length ? "solid" : "dash" } };
    if (!min || min.every((low, i) => low === max[i])) return [line];
    const outline = { x: [...step, ...step.toReversed()], y: [...max, ...min.toReversed()] };
    return [{ ...outline, fill: "toself", fillcolor: `${color}30`, mode: "none", hoverinfo: "skip", showlegend: false }, line];
  });
  const height = HEIGHT + (NARROW.matches ? TITLE_LINE * series.length : 0); // there the legend has a line for each
  draw(id, traces, { height, showlegend: true, xaxis: titled(xTitle), yaxis });
  return traces.length > series.length;
}

function drawCurves(measure) {
  const { series: packed, scale, leftOut } = named(REPORT.training.measures, measure);
  const series = packed.map(({ name, step, mean, min, max }) => ({
    name,
    step: numbers(step),
    mean: numbers(mean),
    min: numbers(min),
    max: numbers(max),
  }));
  const hasBands = drawLines("curves", series, REPORT.training.step, { ...titledUpright(measure.replaceAll("_", " ")), ...scale });
  const notes = [hasBands && "Lines are means over the runs, and bands span them.", leftOut && `Not drawn: ${counted(leftOut, "more agent")}.`];
  $("curves-note").textContent = notes.filter(Boolean).join(" ");
}

function drawSettling({ view }) {
  const { settling } = view;
  $("settling-section").hidden = !settling || view.summary.constant;
  if ($("settling-section").hidden) return;
  const series = ranking(view, view.all, false).slice(0, PALETTE.length).map(({ feature: { name } }) => {
    const own = range(settling.feature.length).filter((k) => String(settling.feature[k]) === name);
    return { name, step: own.map((k) => settling.checkpoint[k]), mean: own.map((k) => settling.importance[k]) };
  });
  drawLines("settling", series, "Checkpoint", { ...titledUpright("Importance on the final rows"), rangemode: "tozero" });
  const rows = settling.rows < view.total ? `${count(settling.rows)} of the final agent's ${count(view.total)} rows` : "the final agent's rows";
  const sampled = view.summary.method === "exact" ? "" : " The values are sampled to 10%.";
  $("settling-note").textContent =
    `Every checkpoint is explained here on ${rows} and on one background, so that only the agent changes.${sampled} ` +
    "A checkpoint's own bars differ, as they use the rows and the background that it meets itself.";
}
