// What the agent or model itself would do over its one or two main inputs: lines, or a map.

const MOST_LINES = 4; // values of a second input; more make a map
const MOST_TICKS = 12;
const SIDE_BY_SIDE = 0.18; // of a step, between lines, so that none hides another

function responseAxis(packed) {
  const values = column(packed);
  const distinct = unique(values.numbers);
  if (!values.levels) {
    const scale = scaleWithGap(distinct, values.missingName);
    const few = distinct.length <= FEW_VALUES && { tickvals: distinct.map(scale.place), ticktext: distinct.map((own) => worded(values, own)) };
    return { ...values, distinct, place: scale.place, axis: few || scale.axis, blanks: blanksBeforeGap(distinct, scale) };
  }
  const every = Math.ceil(distinct.length / MOST_TICKS);
  const tickvals = range(distinct.length).filter((k) => k % every === 0 || Number.isNaN(distinct[k]));
  const ticktext = tickvals.map((k) => plain(shortened(worded(values, distinct[k]), 20)));
  return { ...values, distinct, place: (code) => distinct.findIndex((own) => Object.is(own, code)), axis: { tickvals, ticktext } };
}

// Places for empty cells, without which a map would stretch its last cell and the missing one until they met.
function blanksBeforeGap(distinct, { gap }) {
  const [last, before] = distinct.filter(Number.isFinite).sort((a, b) => b - a);
  if (gap === undefined || before === undefined) return [];
  const step = Math.min(last - before, (gap - last) / 3);
  return [last + step, gap - step];
}

function drawResponse({ view, output }) {
  $("response-section").hidden = !view.response;
  if (!view.response) return;
  const axes = view.response.axes.map(responseAxis);
  const share = numbers(view.response.share);
  const results = view.response.outputs.map(({ name, mean, low, high }) => ({ name, mean: numbers(mean), low: numbers(low), high: numbers(high) }));
  const commonest = Math.max(...share) || 1;
  const hover = ({ name, mean, low, high }, point) => {
    const inputs = axes.map((axis) => `${plain(axis.name)} = ${plain(cell(axis, point))}`);
    const spread = low[point] < high[point] ? ` (${format(low[point])} to ${format(high[point])})` : "";
    const met = share[point] ? `${percent(share[point])} of the rows` : "never met";
    return [...inputs, `${plain(name)}: ${format(mean[point])}${spread}`, met].join("<br>");
  };
  const grid = { axes, share, results, hover, output, points: range(share.length), size: (point) => dotSize(share[point] / commonest) };
  const isMap = axes.length === 2 && axes.every(({ distinct }) => distinct.length > MOST_LINES);
  const { traces, layout, note } = isMap ? responseMap(grid) : responseLines(grid);
  draw("response", traces, layout);
  $("response-note").textContent = `Asked of the agent or model itself, and averaged over the other inputs. ${note}`;
}

function responseMap({ axes: [across, up], share, results: [result], hover, output, points, size }) {
  const at = (own) => ({
    x: own.map((point) => across.place(across.numbers[point])),
    y: own.map((point) => up.place(up.numbers[point])),
  });
  const { x, y } = at(points);
  const blanks = [...(across.blanks ?? []).map((place) => [place, y[0]]), ...(up.blanks ?? []).map((place) => [x[0], place])];
  const map = {
    type: "heatmap",
    x: [...x, ...blanks.map(([place]) => place)],
    y: [...y, ...blanks.map(([, place]) => place)],
    z: [...result.mean, ...blanks.map(() => null)],
    hoverongaps: false,
    text: points.map((point) => hover(result, point)),
    hoverinfo: "text",
    colorscale: "Viridis",
    colorbar: colourBar(`Mean ${output}`),
  };
  const met = points.filter((point) => share[point] > 0);
  const marker = { size: met.map((point) => (NARROW.matches ? 0.4 : 0.6) * size(point)), color: "white", opacity: 1, line: { color: "black", width: 0.5 } };
  const bare = { showgrid: false, zeroline: false };
  const layout = { xaxis: { ...titled(across.name), ...across.axis, ...bare }, yaxis: { ...titledUpright(up.name), ...up.axis, ...bare } };
  const note = "Larger dots are met more often, and cells without one never.";
  return { traces: [map, { mode: "markers", ...at(met), marker, hoverinfo: "skip" }], layout, note };
}

function responseLines({ axes, share, results, hover, output, points, size }) {
  const [across, other] = axes.length === 2 && axes[1].distinct.length > MOST_LINES ? axes.toReversed() : axes;
  const lines = other
    ? [...grouped(points, (point) => cell(other, point))].map(([name, own]) => ({ name, own, result: results[0] }))
    : results.map((result) => ({ name: result.name, own: points, result }));
  // Where each row gives 0 or 1, as for a choice, the mean already says how they divide.
  const varies = ({ low, high }) => low.some((end, k) => end !== high[k]) && ![...low, ...high].every((end) => end === 0 || end === 1);
  const hasSpread = lines.some(({ result }) => varies(result));
  const places = across.distinct.map(across.place);
  const apart = (SIDE_BY_SIDE * (Math.max(...places) - Math.min(...places) || 1)) / Math.max(places.length, FEW_VALUES);
  const traces = lines.flatMap(({ name, own, result }, k) => {
    const color = PALETTE[k % PALETTE.length];
    const shift = apart * (k - (lines.length - 1) / 2);
    const at = (some) => ({ x: some.map((point) => across.place(across.numbers[point]) + shift), y: some.map((point) => result.mean[point]) });
    const joined = across.levels ? [] : own.filter((point) => !Number.isNaN(across.numbers[point]));
    const spread = whiskers(own.map((point) => result.high[point] - result.mean[point]), own.map((point) => result.mean[point] - result.low[point]));
    const dots = {
      mode: "markers",
      showlegend: false,
      ...at(own),
      marker: { color, opacity: 1, size: own.map((point) => size(point) + 2), symbol: own.map((point) => (share[point] ? "circle" : "circle-open")) },
      error_y: { ...spread, visible: hasSpread, color: `${color}55`, thickness: 3, width: 0 },
      hovertext: own.map((point) => hover(result, point)),
      hoverinfo: "text",
    };
    const key = { mode: "markers", name: plain(shortened(name, 40)), x: [null], y: [null], marker: { color } };
    return [{ mode: "lines", ...at(joined), line: { color, width: 1.2 }, showlegend: false, hoverinfo: "skip" }, dots, key];
  });
  const layout = {
    showlegend: !!other || lines.length > 1,
    legend: { ...LEGEND_ABOVE, itemsizing: "constant", title: { text: other ? plain(shortened(other.name, 40)) : "", side: "top" } },
    xaxis: { ...titled(across.name), ...across.axis, zeroline: false },
    yaxis: titledUpright(other || lines.length === 1 ? output : "Chance"),
  };
  const bars = hasSpread ? "Bars span 5% to 95% of the rows. " : "";
  return { traces, layout, note: `${bars}Larger dots are met more often, and hollow ones never.` };
}
