// The three linked charts. Each takes the page's state, and `choose`, which it calls with a clicked feature or row.

const MOST_POINTS = 800;
const MOST_PATHS = 150;

const drawnNote = (drawn, rows) => (drawn.length < rows.length ? ` A sample of ${count(drawn.length)} of the ${count(rows.length)} rows is drawn.` : "");
const contributionTitle = (view) => `Contribution to ${label(view.summary.output)}`;

function drawOverview(state, choose) {
  const { view, ranked } = state;
  const top = ranked.slice(0, Math.max(1, $("overview-features").valueAsNumber || 12));
  const kind = { importance: importanceBars, beeswarm, decision: decisionPaths }[$("overview-kind").value];
  const { traces, layout, note, rest = [] } = kind(state, top);
  const labels = top.map(({ j }) => (j === state.feature ? `<b>${label(view.features[j].name)}</b>` : label(view.features[j].name)));
  draw("overview", traces, { ...featureRows([...labels, ...rest]), ...layout }, choose);
  const cut = top.length < ranked.length ? ` The top ${top.length} of ${ranked.length} features are shown.` : "";
  $("overview-note").textContent = note + cut;
}

function importanceBars({ view, feature }, top) {
  const bars = {
    type: "bar",
    orientation: "h",
    x: top.map(({ mean }) => mean),
    y: range(top.length),
    width: 0.65,
    marker: { color: top.map(({ j }) => (j === feature ? BLUE : PALE)) },
    error_x: { array: top.map((f) => f.high - f.mean), arrayminus: top.map((f) => f.mean - f.low), color: "#1C2430", thickness: 1.2, width: 3 },
    customdata: top.map(({ j }) => ({ feature: j })),
    hovertext: top.map((f) => `${plain(view.features[f.j].name)}: ${format(f.mean)}` + (f.high >= 0 ? ` (${format(f.low)} to ${format(f.high)})` : "")),
    hoverinfo: "text",
  };
  const layout = { xaxis: titled(`Mean absolute contribution to ${label(view.summary.output)}`), hovermode: "y" };
  return { traces: [bars], layout, note: "Error bars are 95% intervals over the rows. Click a bar to choose its feature." };
}

function beeswarm({ view, rows, row: chosen }, top) {
  const drawn = thinned(rows, Math.max(40, Math.ceil(MOST_POINTS / top.length)));
  const shown = rows.includes(chosen) ? unique([...drawn, chosen]) : drawn;
  const reach = Math.max(1e-300, ...top.map(({ j }) => Math.max(...shown.map((row) => Math.abs(view.features[j].contribution[row])))));
  const points = top.flatMap(({ j }, place) => {
    const { name, contribution, value } = view.features[j];
    const known = value.levels ? [] : shown.map((row) => value.numbers[row]).filter(Number.isFinite).sort((a, b) => a - b);
    const [low, high] = [known[Math.floor(0.05 * known.length)], known[Math.floor(0.95 * known.length)]];
    const piles = new Map();
    const layers = shown.map((row) => {
      const bin = Math.round((40 * contribution[row]) / reach);
      return piles.set(bin, (piles.get(bin) ?? -1) + 1).get(bin);
    });
    const spacing = 0.38 / Math.max(5, Math.max(...layers) / 2 + 1);
    return shown.map((row, k) => ({
      x: contribution[row],
      y: place + Math.ceil(layers[k] / 2) * (-1) ** layers[k] * spacing,
      shade: high > low ? (value.numbers[row] - low) / (high - low) : known.length ? 0.5 : NaN,
      text: `row ${view.rows[row]}: ${plain(name)} = ${plain(cell(value, row))}, ${signed(contribution[row])}`,
      choice: { feature: j, row },
    }));
  });
  const trace = (own, marker) => ({
    mode: "markers",
    x: own.map((p) => p.x),
    y: own.map((p) => p.y),
    hovertext: own.map((p) => p.text),
    hoverinfo: "text",
    customdata: own.map((p) => p.choice),
    marker,
  });
  const colorbar = colourBar("Feature value", { tickvals: [0, 1], ticktext: ["low", "high"] });
  const traces = [
    trace(points, { size: 5, color: points.map((p) => p.shade), colorscale: LOW_TO_HIGH, cmin: 0, cmax: 1, colorbar }),
    trace(points.filter((p) => p.choice.row === chosen), { size: 11, symbol: "circle-open", color: "black" }),
  ];
  return { traces, layout: { xaxis: titled(contributionTitle(view)) }, note: "Rings mark the chosen row." + drawnNote(drawn, rows) };
}

function decisionPaths({ view, rows, ranked, row: chosen }, top) {
  const drawn = thinned(rows, MOST_PATHS);
  const rest = top.length < ranked.length ? [`${ranked.length - top.length} other features`] : [];
  const [low, high] = [Math.min, Math.max].map((end) => end(...drawn.map((row) => view.prediction[row])));
  const paths = (own, line) => {
    const trace = { mode: "lines", x: [], y: [], customdata: [], hovertext: [], hoverinfo: "text", line };
    for (const row of own) {
      const ends = [view.prediction[row]];
      for (const { j } of top) ends.push(ends.at(-1) - view.features[j].contribution[row]);
      if (rest.length) ends.push(view.base[row]);
      [...ends, null].forEach((x, place) => {
        trace.x.push(x);
        trace.y.push(place - 0.5);
        trace.customdata.push({ row });
        trace.hovertext.push(`row ${view.rows[row]}: prediction ${format(view.prediction[row])}`);
      });
    }
    return trace;
  };
  const shades = [BLUE, "#5488B0", "#A79FAE", "#BE7E57", RED];
  const band = (row) => Math.min(4, Math.floor((5 * (view.prediction[row] - low)) / (high - low || 1)));
  const traces = shades.map((color, k) => paths(drawn.filter((row) => band(row) === k), { color, width: 1 }));
  if (rows.includes(chosen)) traces.push(paths([chosen], { color: "black", width: 2.5 }));
  const layout = { xaxis: { ...titled(label(view.summary.output)), zeroline: false }, shapes: [upright(view.base[0], "dash")] };
  const note = "Each row runs up from the base value to its prediction; the chosen row is black." + drawnNote(drawn, rows);
  return { traces, layout, note, rest };
}

function drawDependence(state, choose) {
  const { view, rows } = state;
  const { name, contribution, value } = view.features[state.feature];
  const valued = rows.filter((row) => Number.isFinite(value.numbers[row]));
  const drawn = thinned(valued, MOST_POINTS);
  const points = {
    mode: "markers",
    x: drawn.map((row) => value.numbers[row]),
    y: drawn.map((row) => contribution[row]),
    marker: { size: 6, color: drawn.map((row) => view.prediction[row]), colorscale: LOW_TO_HIGH, colorbar: colourBar("Prediction") },
    customdata: drawn.map((row) => ({ row })),
    hovertext: drawn.map((row) => `row ${view.rows[row]}: ${plain(cell(value, row))}, ${signed(contribution[row])}`),
    hoverinfo: "text",
  };
  const named = value.levels && thinned(range(value.levels.length), 20);
  const ticks = named ? { tickvals: named, ticktext: named.map((k) => label(value.levels[k])) } : {};
  const layout = { xaxis: { ...titled(label(name)), ...ticks, zeroline: false }, yaxis: titled(contributionTitle(view)) };
  draw("dependence", [points], { ...layout, shapes: rowRing(state) }, choose);
  const missing = valued.length < rows.length ? ` ${count(rows.length - valued.length)} rows have no value to draw.` : "";
  $("dependence-note").textContent = `Click a point to choose its row, which gets a ring.${missing}${drawnNote(drawn, valued)}`;
}

// A shape, not a trace, so that moving it does not redraw the points.
function rowRing({ view, feature, row }) {
  const { contribution, value } = view.features[feature];
  if (row === undefined || !Number.isFinite(value.numbers[row])) return [];
  const place = { xanchor: value.numbers[row], yanchor: contribution[row], xsizemode: "pixel", ysizemode: "pixel" };
  return [{ type: "circle", ...place, x0: -7, x1: 7, y0: -7, y1: 7, line: { color: "black", width: 2 } }];
}

function drawWaterfall({ view, row, feature }, choose) {
  $("waterfall-title").textContent = row === undefined ? "No row" : `Row ${view.rows[row]}`;
  $("waterfall-note").textContent = "";
  if (row === undefined) return draw("waterfall", [], featureRows([]));

  const all = view.features.map((f, j) => ({ j, f, size: f.contribution[row] })).sort((a, b) => Math.abs(b.size) - Math.abs(a.size));
  const large = all.filter(({ size }) => Math.abs(size) >= ($("threshold").valueAsNumber || 0));
  const bars = large.slice(0, Math.max(1, $("waterfall-features").valueAsNumber || 10)).map(({ j, f, size }) => {
    const [shown, error] = [cell(f.value, row), f.stderr?.[row]];
    const name = label(f.name) + (shown && ` = ${label(shown)}`);
    const text = signed(size) + (error > 0 ? ` ± ${Number((1.96 * error).toPrecision(1))}` : "");
    return { size, text, label: j === feature ? `<b>${name}</b>` : name, choice: { feature: j } };
  });
  const others = all.slice(bars.length);
  if (others.length) {
    const size = others.reduce((sum, other) => sum + other.size, 0);
    bars.push({ size, text: signed(size), label: `${others.length} other feature${others.length > 1 ? "s" : ""}` });
  }
  const [base, prediction] = [view.base[row], view.prediction[row]];
  const ends = [base];
  for (const bar of [...bars].reverse()) ends.unshift(ends[0] + bar.size);
  const [low, high] = [Math.min(...ends), Math.max(...ends)];
  const trace = {
    type: "bar",
    orientation: "h",
    base: bars.map((_, k) => Math.min(ends[k], ends[k + 1])),
    x: bars.map(({ size }) => Math.abs(size)),
    y: range(bars.length),
    width: 0.65,
    text: bars.map(({ text }) => text),
    textposition: "outside",
    cliponaxis: false,
    marker: { color: bars.map(({ size }) => (size > 0 ? RED : BLUE)) },
    customdata: bars.map(({ choice }) => choice),
    hoverinfo: "none",
  };
  const width = high - low || 1;
  const xaxis = { ...titled(label(view.summary.output)), range: [low - 0.04 * width, high + (innerWidth < 600 ? 1 : 0.35) * width], zeroline: false };
  const shapes = [upright(base, "dash"), upright(prediction, "solid")];
  draw("waterfall", [trace], { ...featureRows(bars.map((bar) => bar.label)), xaxis, shapes, hovermode: "y" }, choose);
  const interval = view.features.some((f) => f.stderr) ? " ± is a 95% interval." : "";
  $("waterfall-note").textContent = `From the base value ${format(base)} (dashed) to the prediction ${format(prediction)} (solid).${interval}`;
}
