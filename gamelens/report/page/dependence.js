// One feature's contribution against its value: a scatter for amounts, and a strip for each of a few values.

const [FEW_VALUES, MOST_STRIPS, MOST_COLOURS] = [8, 14, 5];
const LEAST_REPEATS = 2; // of each number on average, or they are few only because the rows are
const [STRIP_HEIGHT, GAP_WIDTH] = [0.6, 0.08]; // of a strip's row, and of the scale

// Returns the places of a row's rings.
function drawDependence(state, go) {
  const plot = hasFewValues(state.feature) ? strips(state) : scatter(state);
  const traces = [...colouredDots(state, plot), ...plot.traces];
  draw("dependence", traces, { ...plot.layout, showlegend: traces.some((trace) => trace.showlegend) }, go);
  $("dependence-note").textContent = `${plot.note} The ring marks the chosen row.${dotsNote(state.view, plot.drawn.length, state.rows)}`;
  return (row) => [plot.placeOf(row)];
}

function hasFewValues({ value }) {
  if (!value || (value.levels && !value.times)) return true;
  value.distinct ??= new Set(value.numbers).size;
  return value.distinct <= FEW_VALUES && value.numbers.length >= LEAST_REPEATS * value.distinct;
}

function meanContribution(view, feature, rows) {
  return sum(rows, (row) => view.weight[row] * feature.contribution[row]) / sum(rows, (row) => view.weight[row]);
}

function scatter({ view, rows, feature, output }) {
  const { name, contribution, value } = feature;
  const missing = rows.filter((row) => Number.isNaN(value.numbers[row]));
  const known = rows.filter((row) => Number.isFinite(value.numbers[row]));
  const drawnMissing = thinned(missing, Math.max(MOST_POINTS / 4, MOST_POINTS - known.length));
  const ends = [...extremes(known, value.numbers), ...extremes(known, contribution), ...extremes(missing, contribution)];
  const drawn = unique([...thinned(known, MOST_POINTS - drawnMissing.length), ...drawnMissing, ...ends]);
  const along = (row) => (value.times ? (value.times[value.numbers[row]] ?? NaN) : value.numbers[row]);
  const scale = (value.times ? timeScale : scaleWithGap)(drawn.map(along), value.missingName);
  const spread = (row) => (Number.isNaN(value.numbers[row]) ? GAP_WIDTH * scale.width * (scattered(row * row) - 0.5) : 0);
  const placeOf = (row) => [scale.place(along(row)) + spread(row), contribution[row]];
  const infinite = rows.length - known.length - missing.length;
  const notes = [
    missing.length && `It is missing in ${counted(missing.length, "row")}, where it contributes ${signed(meanContribution(view, feature, missing))} on average, against the base value.`,
    infinite && `It is infinite, and not drawn, in ${counted(infinite, "row")}.`,
  ];
  const yaxis = { ...titledUpright(`Contribution to ${output}`), rangemode: "tozero" };
  const layout = { xaxis: { ...titled(name), ...scale.axis, zeroline: false }, yaxis };
  return { drawn, placeOf, layout, traces: [], note: notes.filter(Boolean).join(" ") };
}

// Numbers stand in their order, and text by what it contributes. Of many, those that move the output most are named.
function valueGroups(view, feature, rows) {
  const { value, contribution } = feature;
  const group = (name, own, number) => ({ name, number, rows: own, mean: meanContribution(view, feature, own) });
  if (!value) return [group("all", rows)];
  const groups = [...grouped(rows, (row) => value.numbers[row])].map(([number, own]) => ({
    ...group(worded(value, number), own, number),
    size: sum(own, (row) => view.weight[row] * Math.abs(contribution[row])),
  }));
  groups.sort((a, b) => b.size - a.size);
  const rest = groups.length > MOST_STRIPS ? groups.splice(MOST_STRIPS - 1) : [];
  groups.sort((a, b) => (value.levels ? b.mean - a.mean : Number.isNaN(a.number) - Number.isNaN(b.number) || b.number - a.number));
  return rest.length ? [...groups, group(`${count(rest.length)} other values`, rest.flatMap((own) => own.rows))] : groups;
}

function strips({ view, rows, feature, output }) {
  const groups = valueGroups(view, feature, rows);
  const stripOf = new Map(groups.flatMap((group, k) => group.rows.map((row) => [row, k])));
  const sample = groups.flatMap((group) => thinned(group.rows, Math.ceil(MOST_POINTS / groups.length)));
  const drawn = unique([...sample, ...extremes(rows, feature.contribution)]);
  const placeOf = (row) => [feature.contribution[row], stripOf.get(row) + STRIP_HEIGHT * (scattered(row * row) - 0.5)];
  const mass = (own) => sum(own, (row) => view.weight[row]);
  const size = (own) => counted(own.length, "row") + (view.weighted ? `, ${percent(mass(own) / mass(rows))}` : "");
  const labels = groups.map((group) => `${label(group.name)}${NARROW.matches ? "<br>" : " "}(${size(group.rows)})`);
  const means = {
    mode: "markers",
    showlegend: false,
    x: groups.map(({ mean }) => mean),
    y: range(groups.length),
    marker: { symbol: "line-ns-open", size: 18, color: "black", line: { width: 2 } },
    hovertext: groups.map(({ name, mean }) => `${plain(name)}: ${signed(mean)} on average`),
    hoverinfo: "text",
  };
  const { height, yaxis } = featureRows(labels);
  const layout = { height, xaxis: { ...titled(`Contribution to ${output}`), rangemode: "tozero" }, yaxis: { ...yaxis, ...titledUpright(feature.name) } };
  return { drawn, placeOf, layout, traces: [means], note: `${directionsInWords(feature, groups, output)} Bars mark the means.` };
}

function directionsInWords({ value }, groups, output) {
  if (!value) return "A group of inputs has no one value. Colour by one of them to see its part.";
  const way = (verb, sign) => {
    const own = groups.filter(({ mean }) => Math.sign(mean) === sign).sort((a, b) => sign * (b.mean - a.mean));
    return own.length ? `${verb} the ${output} on average: ${own.map(({ name, mean }) => `${name} (${signed(mean)})`).join(", ")}.` : "";
  };
  return `${way("Raises", 1)} ${way("Lowers", -1)}`.trim();
}

// Over all rows, so that no filter changes a value's colour.
function commonestLevels(input) {
  input.commonest ??= [...grouped(input.numbers.filter(Number.isFinite), Number)]
    .sort(([, a], [, b]) => b.length - a.length)
    .slice(0, MOST_COLOURS)
    .map(([level]) => level);
  return input.commonest;
}

function colouredDots({ view, feature, colour }, { drawn, placeOf }) {
  const by = view.inputs.find((input) => keyOf(input) === colour) ?? { name: "Prediction", numbers: view.prediction };
  const valueAt = (row) => (feature.value ? `${plain(cell(feature.value, row))}, ` : "");
  const trace = (rows, marker, name) => {
    const places = rows.map(placeOf);
    return {
      mode: "markers",
      name: name && plain(shortened(`${by.name}: ${name}`, 40)),
      showlegend: !!name,
      x: places.map(([x]) => x),
      y: places.map(([, y]) => y),
      marker: { size: dotSizes(view, rows, 6), line: { width: 0 }, ...marker },
      customdata: rows.map((row) => ({ row: view.rows[row] })),
      hovertext: rows.map((row) => `row ${view.rows[row]}: ${valueAt(row)}${signed(feature.contribution[row])}`),
      hoverinfo: "text",
    };
  };
  const missing = drawn.filter((row) => Number.isNaN(by.numbers[row]));
  const known = drawn.filter((row) => !Number.isNaN(by.numbers[row]));
  const traces = [];
  if (by.levels) {
    const coloured = commonestLevels(by);
    const groups = grouped(known, (row) => coloured.indexOf(by.numbers[row]));
    traces.push(...coloured.map((level, k) => trace(groups.get(k) ?? [], { color: PALETTE[k] }, by.levels[level])));
    traces.push(trace(groups.get(-1) ?? [], { color: GREY }, "other"));
  } else {
    const color = known.map((row) => Number(by.numbers[row].toPrecision(TRUE_DIGITS)));
    traces.push(trace(known, { color, colorscale: LOW_TO_HIGH, colorbar: colourBar(by.name) }));
  }
  return [...traces, trace(missing, MISSING_MARK, by.missingName)].filter(({ x }) => x.length);
}
