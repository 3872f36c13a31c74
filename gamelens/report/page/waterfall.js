// One row, from the base value to its prediction.

function waterfallBars({ view, row, feature: chosen, threshold, steps }) {
  const all = view.features.map((feature) => ({ feature, size: feature.contribution[row] }));
  all.sort((a, b) => Math.abs(b.size) - Math.abs(a.size));
  const large = all.filter(({ size }) => Math.abs(size) >= threshold).slice(0, steps);
  const bars = large.map(({ feature, size }) => {
    const value = feature.value ? `${NARROW.matches ? "<br>" : " "}= ${plain(shortened(cell(feature.value, row), 18))}` : "";
    const text = withError(size, Z_95 * feature.stderr?.[row]);
    return { size, text, label: bold(label(feature.name) + value, feature === chosen), changes: { feature: feature.name } };
  });
  const others = all.slice(bars.length);
  const size = sum(others, (other) => other.size);
  return others.length ? [...bars, { size, text: signed(size), label: counted(others.length, "other feature") }] : bars;
}

function drawWaterfall(state, go) {
  const { view, row } = state;
  const bars = waterfallBars(state);
  const [base, prediction] = [view.base[row], view.prediction[row]];
  const ends = [base];
  for (const bar of bars.toReversed()) ends.unshift(ends[0] + bar.size);
  const thickness = 0.65;
  const trace = {
    type: "bar",
    orientation: "h",
    base: bars.map((_, k) => Math.min(ends[k], ends[k + 1])),
    x: bars.map(({ size }) => Math.abs(size)),
    y: range(bars.length),
    width: thickness,
    text: bars.map(({ text }) => text),
    textposition: "outside",
    constraintext: "none",
    cliponaxis: false,
    marker: { color: bars.map(({ size }) => (size > 0 ? RED : BLUE)) },
    customdata: bars.map(({ changes }) => changes),
    hoverinfo: "none",
  };
  // Lines run only between the bars, where no number stands.
  const joint = (x, k) => ({ x: [x, x, null], y: [k - 1 + thickness / 2, k - thickness / 2, null] });
  const joints = ends.map(joint);
  const lines = { mode: "lines", x: joints.flatMap(({ x }) => x), y: joints.flatMap(({ y }) => y), line: { color: INK, width: 1 }, hoverinfo: "skip" };
  const [low, high] = [Math.min(...ends), Math.max(...ends)];
  const room = 0.04 * (high - low || 1);
  const xaxis = { ...titled(state.output), range: [low - room, high + room], zeroline: false, showgrid: false, ticks: "outside", showline: true };
  const margin = { r: LETTER_WIDTH * (1 + Math.max(...bars.map(({ text }) => text.length))) };
  draw("waterfall", [trace, lines], { ...featureRows(bars.map((bar) => bar.label)), xaxis, margin, hovermode: "y" }, go);
  $("waterfall-title").textContent = `Row ${view.rows[row]}`;
  const interval = view.features.some(({ stderr }) => stderr) ? " ± is a 95% interval." : "";
  $("waterfall-note").textContent = `From the base value ${format(base)} at the bottom to the prediction ${format(prediction)} at the top.${interval}`;
}
