// What earns the payoff: a waterfall and shares for inputs, or a heat map for agents.

const [YELLOW, UNCLEAR, MOST_BARS] = ["#E69F00", "#BBBBBB", 14];

// Nothing is ranked unless something can be told from zero.
function leading(rows, size) {
  const ranked = rows.some((row) => row.told_from_zero) ? [...rows].sort((a, b) => size(b) - size(a)) : rows;
  return ranked.length > MOST_BARS ? ranked.slice(0, MOST_BARS - 1) : ranked;
}

function drawPayoffWaterfall({ summary, rows }) {
  const bars = summary.of === "inputs" ? [...leading(rows, (row) => Math.abs(row.value))] : [...rows];
  const others = rows.filter((row) => !bars.includes(row));
  if (others.length) bars.push({ input: `${others.length} others`, value: sum(others, (row) => row.value) });
  const ends = [summary.base_value];
  for (const bar of bars) ends.push(ends.at(-1) + bar.value);
  const places = bars.map((_, k) => k + 1);
  const colour = (bar) => (bar.told_from_zero ? (bar.value > 0 ? RED : BLUE) : UNCLEAR);
  const hover = (bar) => withError(bar.value, bar.stderr) + ("loss_alone" in bar ? `<br>Loss if it alone is hidden: ${withError(bar.loss_alone, bar.loss_alone_stderr)}` : "");
  const traces = [
    { type: "bar", orientation: "h", base: ends.slice(0, -1), x: bars.map((bar) => bar.value), y: places, width: 0.6, marker: { color: bars.map(colour) }, hovertext: bars.map(hover), hoverinfo: "text" },
    { mode: "none", x: ends.slice(1), y: places, error_x: whiskers(bars.map((bar) => Z_95 * bar.stderr)), hoverinfo: "skip" },
    { mode: "markers", x: [ends[0], ends.at(-1)], y: [0, bars.length + 1], marker: { color: "black" }, hoverinfo: "x" },
  ];
  const [first, last] = summary.end_names;
  const labels = [first, ...bars.map((bar) => bar.input ?? bar.part), last].map(label);
  draw("payoff-main", traces, { ...featureRows(labels), xaxis: { ...titled(`Payoff per ${summary.per}`), zeroline: false }, hovermode: "y" });
}

function drawPayoffShares({ summary, rows }) {
  const shown = leading(rows, (row) => Math.max(Math.abs(row.payoff_share), row.action_share));
  const total = sum(rows, (row) => Math.abs(row.value));
  const bars = (name, color, share, error_x) => ({ type: "bar", orientation: "h", name, x: shown.map(share), y: range(shown.length), marker: { color }, error_x, hoverinfo: "x" });
  const interval = whiskers(shown.map((row) => row.action_share_high - row.action_share), shown.map((row) => row.action_share - row.action_share_low));
  const traces = [bars(`share of the ${plain(summary.action)}`, YELLOW, (row) => row.action_share, interval)];
  if (rows.some((row) => row.told_from_zero)) {
    traces.push(bars("share of the payoff", BLUE, (row) => row.payoff_share, whiskers(shown.map((row) => (Z_95 * row.stderr) / total))));
  }
  draw("payoff-shares", traces, { ...featureRows(shown.map((row) => label(row.input))), xaxis: { tickformat: ".0%" }, showlegend: true });
}

function drawGifts({ summary, rows, welfare }) {
  const size = welfare.length;
  const cells = welfare.map((total, giver) => [...rows.slice(giver * size, (giver + 1) * size), total]);
  const names = welfare.map((row) => label(row.giver));
  const reach = Math.max(...cells.flat().map((own) => Math.abs(own.value))) || 1;
  const heat = {
    type: "heatmap",
    z: cells.map((row) => row.map((own) => own.value)),
    text: cells.map((row) => row.map((own) => (own.told_from_zero ? format(own.value) : `(${format(own.value)})`))),
    texttemplate: size <= 8 ? "%{text}" : "",
    hovertext: cells.map((row) => row.map((own) => withError(own.value, own.stderr))),
    hoverinfo: "text",
    zmin: -reach,
    zmax: reach,
    colorscale: [[0, BLUE], [0.5, "white"], [1, RED]],
    colorbar: colourBar(`Effect on the payoff per ${summary.per}`),
  };
  const { height, yaxis } = featureRows(names);
  const xaxis = { ...titled("Receiver"), tickvals: range(size + 1), ticktext: [...names, "Welfare"], showgrid: false, zeroline: false };
  draw("payoff-main", [heat], { height, xaxis, yaxis: { ...yaxis, ...titled("Giver") } });
}

function drawPayoff({ payoff: title, agent }) {
  const payoff = REPORT.payoffs.find((own) => own.title === title);
  const { summary } = payoff;
  const [headline, ...findings] = findingsAfterEvidence(summary, "payoff-evidence");
  $("payoff-about").textContent = title;
  const isOfAnother = agent && summary.of === "inputs" && summary.subject !== agent;
  $("payoff-whose").textContent = isOfAnother ? `This is of ${summary.subject}, not of ${agent}, which is chosen above.` : "";
  $("payoff-headline").textContent = headline;
  $("payoff-findings").replaceChildren(...findings.map((line) => element("li", line)));
  const key = summary.of === "agents" ? "Values in brackets" : "Whiskers are 95% intervals. Grey steps";
  $("payoff-note").textContent = `${summary.caption} ${key} cannot be told from zero.`;
  fill("payoff-notes", "p", summary.notes);
  $("payoff-shares").parentElement.hidden = !summary.action;
  (summary.of === "agents" ? drawGifts : drawPayoffWaterfall)(payoff);
  if (summary.action) drawPayoffShares(payoff);
}
