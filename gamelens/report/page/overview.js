// All features at once: as bars, as a beeswarm, or as each row's path.

const MOST_PATHS = 150;
const [LEAST_IN_SWARM, SWARM_BINS, SWARM_HEIGHT] = [40, 40, 0.38];
const SHADED_RANGE = [0.05, 0.95]; // quantiles of a feature's values

const wholeChoice = (view) => `the chances of every ${view.choice.name}`;

// Returns the places of a row's rings.
function drawOverview(state, go) {
  const { ranked } = state;
  const top = ranked.slice(0, state.top);
  const kind = { choice: importanceBars, importance: importanceBars, beeswarm, decision: decisionPaths }[state.kind];
  const { traces, layout, note, rest = [], ringsOf = () => [] } = kind(state, top);
  const labels = top.map(({ feature }) => bold(label(feature.name), feature === state.feature));
  draw("overview", traces, { ...featureRows([...labels, ...rest]), ...layout }, go);
  const cut = top.length < ranked.length ? ` The top ${top.length} of ${ranked.length} features are shown.` : "";
  $("overview-note").textContent = note + cut;
  return ringsOf;
}

function intervalsNote({ view, rows }, intervals) {
  if (intervals.every(([low]) => Number.isNaN(low))) return "These rows give no interval.";
  if (rows === view.all) return "Error bars are 95% bootstrap intervals, as in the saved figures.";
  const others = "r2" in view.summary ? "the surrogate's error and the draw of the background" : "the draw of the background";
  return `Error bars are 95% bootstrap intervals over the filtered rows. They leave out ${others}.`;
}

function choiceNote({ view, ofChoice }) {
  if (!view.choice) return "";
  if (!ofChoice) return `These bars are of one alternative, and the headline is of the whole ${view.choice.name}. `;
  const means = view.choice.alternatives.map(({ name, mean }) => `${name} ${percent(mean)}`).join(", ");
  return `A bar is the chance that a feature moves among the alternatives. Means over all rows: ${means}. `;
}

function importanceBars(state, top) {
  const intervals = top.map((own) => own.interval());
  const within = ([low, high]) => (high >= 0 ? ` (${format(low)} to ${format(high)})` : "");
  const bars = {
    type: "bar",
    orientation: "h",
    x: top.map(({ mean }) => mean),
    y: range(top.length),
    width: 0.65,
    marker: { color: top.map(({ feature }) => (feature === state.feature ? BLUE : PALE)) },
    error_x: whiskers(top.map(({ mean }, k) => intervals[k][1] - mean), top.map(({ mean }, k) => mean - intervals[k][0])),
    customdata: top.map(({ feature }) => ({ feature: feature.name })),
    hovertext: top.map(({ feature, mean }, k) => `${plain(feature.name)}: ${format(mean)}${within(intervals[k])}`),
    hoverinfo: "text",
  };
  const what = state.ofChoice ? wholeChoice(state.view) : state.output;
  const layout = { xaxis: titled(`Mean absolute contribution to ${what}`), hovermode: "y" };
  return { traces: [bars], layout, note: choiceNote(state) + intervalsNote(state, intervals) };
}

function swarmOf({ feature }, place, view, shown, reach) {
  const { name, contribution, value } = feature;
  const isAmount = value && !value.levels;
  const known = isAmount ? shown.map((row) => value.numbers[row]).filter(Number.isFinite).sort((a, b) => a - b) : [];
  let [low, high] = SHADED_RANGE.map((share) => known[Math.floor(share * known.length)]);
  if (low === high) [low, high] = [known[0], known.at(-1)];
  const piles = new Map();
  const layers = shown.map((row) => {
    const bin = Math.round((SWARM_BINS * contribution[row]) / reach);
    return piles.set(bin, (piles.get(bin) ?? -1) + 1).get(bin);
  });
  const spacing = SWARM_HEIGHT / Math.max(5, Math.max(...layers) / 2 + 1);
  return shown.map((row, k) => ({
    row,
    x: contribution[row],
    y: place + Math.ceil(layers[k] / 2) * (-1) ** layers[k] * spacing,
    kind: Number.isNaN(value?.numbers[row]) ? "missing" : isAmount ? "amount" : "other",
    shade: high > low ? Math.min(1, Math.max(0, (value.numbers[row] - low) / (high - low))) : 0.5,
    text: `row ${view.rows[row]}: ${plain(name)}${value ? ` = ${plain(cell(value, row))}` : ""}, ${signed(contribution[row])}`,
    changes: { feature: name, row: view.rows[row] },
  }));
}

function beeswarm({ view, rows, output }, top) {
  const drawn = thinned(rows, Math.max(LEAST_IN_SWARM, Math.ceil(MOST_POINTS / top.length)));
  const ends = top.map(({ feature }) => extremes(rows, feature.contribution));
  const reach = Math.max(...top.flatMap(({ feature }, k) => ends[k].map((row) => Math.abs(feature.contribution[row])))) || 1;
  const swarms = top.map((own, k) => swarmOf(own, k, view, unique([...drawn, ...ends[k]]), reach));
  const points = swarms.flat();
  const ringsOf = (row) => top.map(({ feature }, k) => [feature.contribution[row], swarms[k].find((point) => point.row === row)?.y ?? k]);
  const trace = (own, marker, name) => ({
    mode: "markers",
    name,
    showlegend: !!name,
    x: own.map((point) => point.x),
    y: own.map((point) => point.y),
    hovertext: own.map((point) => point.text),
    hoverinfo: "text",
    customdata: own.map((point) => point.changes),
    marker: { size: dotSizes(view, own.map((point) => point.row), 5), line: { width: 0 }, ...marker },
  });
  const [amounts, missing, others] = ["amount", "missing", "other"].map((kind) => points.filter((point) => point.kind === kind));
  const colorbar = colourBar("Feature value", { tickvals: [0, 1], ticktext: ["low", "high"] });
  const traces = [
    trace(amounts, { color: amounts.map((point) => point.shade), colorscale: LOW_TO_HIGH, cmin: 0, cmax: 1, colorbar }),
    trace(missing, MISSING_MARK, "missing"),
    trace(others, { color: PALETTE[2] }, "text or a group"),
  ];
  const layout = { xaxis: { ...titled(`Contribution to ${output}`), rangemode: "tozero" }, showlegend: amounts.length < points.length };
  return { traces: traces.filter(({ x }) => x.length), layout, ringsOf, note: `Rings mark the chosen row.${dotsNote(view, drawn.length, rows)}` };
}

function decisionPaths({ view, rows, ranked, row: chosen, output }, top) {
  const drawn = thinned(rows, MOST_PATHS);
  const rest = top.length < ranked.length ? [counted(ranked.length - top.length, "other feature")] : [];
  const [low, high] = [Math.min, Math.max].map((end) => end(...drawn.map((row) => view.prediction[row])));
  const paths = (own, line) => {
    const trace = { mode: "lines", x: [], y: [], customdata: [], hovertext: [], hoverinfo: "text", line };
    for (const row of own) {
      const ends = [view.prediction[row]];
      for (const { feature } of top) ends.push(ends.at(-1) - feature.contribution[row]);
      if (rest.length) ends.push(view.base[row]);
      [...ends, null].forEach((x, place) => {
        trace.x.push(x);
        trace.y.push(place - 0.5);
        trace.customdata.push({ row: view.rows[row] });
        trace.hovertext.push(`row ${view.rows[row]}: prediction ${format(view.prediction[row])}`);
      });
    }
    return trace;
  };
  const shades = [BLUE, "#5488B0", "#A79FAE", "#BE7E57", RED];
  const band = (row) => Math.min(shades.length - 1, Math.floor((shades.length * (view.prediction[row] - low)) / (high - low || 1)));
  const traces = shades.map((color, k) => paths(drawn.filter((row) => band(row) === k), { color, width: 1 }));
  traces.push(paths([chosen], { color: "black", width: 2.5 }));
  const base = { type: "line", x0: view.base[0], x1: view.base[0], yref: "paper", y0: 0, y1: 1, layer: "below" };
  const layout = { xaxis: { ...titled(output), zeroline: false }, shapes: [{ ...base, line: { color: GREY, width: 1, dash: "dash" } }] };
  const sample = drawn.length < rows.length ? ` A sample of ${count(drawn.length)} of the ${count(rows.length)} rows is drawn.` : "";
  return { traces, layout, rest, note: `Each row runs up from the base value to its prediction; the chosen row is black.${sample}` };
}
