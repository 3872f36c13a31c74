// The look that all charts share. The colours are Okabe and Ito's, which colour-blind readers can tell apart.

const [BLUE, RED, GREY, PALE, INK] = ["#0072B2", "#D55E00", "#777777", "#9CC7E2", "#1C2430"];
const PALETTE = [BLUE, RED, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", GREY];
const LOW_TO_HIGH = [[0, BLUE], [0.5, "#A79FAE"], [1, RED]];
const MISSING_MARK = { symbol: "x", color: "black" };
const LEGEND_ABOVE = { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", itemclick: false, itemdoubleclick: false };
const NARROW = matchMedia("screen and (max-width: 600px)");
const [HEIGHT, AXIS_HEIGHT, LETTER_WIDTH] = [320, 80, 7];
const [TITLE_LINE, TITLE_GAP, TICK_HEIGHT, NUMBER_WIDTH] = [19, 10, 28, 36];
const FONT = { family: "system-ui, sans-serif", size: 12, color: INK };
const RULER = document.createElement("canvas").getContext("2d");
const [LEAST_DOT, LARGEST_DOT] = [4, 18];
const LARGEST_WEIGHS = 12; // mean weights at least, so that common rows do not all get the largest dot
const TRUE_DIGITS = 12; // further ones are rounding
const [LONG_NUMBER, TWO_DAYS] = [1e7, 2 * 24 * 3600 * 1000];
const Z_95 = 1.96;
const MOST_POINTS = 800;

// Plotly reads labels as markup, and a user's text must stay text.
const plain = (text) => String(text).replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");

function shortened(text, most) {
  const letters = [...String(text)];
  return letters.length <= most ? String(text) : `${letters.slice(0, most / 2 - 1).join("")}…${letters.slice(-most / 2).join("")}`;
}

// Lines of at most `letters`, broken between words where there are any.
function linesOf(text, letters) {
  return String(text).match(new RegExp(`\\S.{0,${letters - 1}}(?=\\s|$)|\\S{1,${letters}}`, "gu")) ?? [];
}

const wrapped = (text, letters) => linesOf(text, letters).map(plain).join("<br>");
const label = (text) => (NARROW.matches ? wrapped(shortened(text, 30), 20) : plain(shortened(text, 40)));
const bold = (markup, isBold) => (isBold ? `<b>${markup}</b>` : markup);
const titled = (text, letters = NARROW.matches ? 26 : 52) => ({ title: { text: wrapped(shortened(text, 80), letters), standoff: 8 } });
const titledUpright = (text) => titled(text, 34);

// Plotly draws a chart twice if its labels need more room than the margins give.
function marginsFor(xaxis, yaxis) {
  const lines = (yaxis?.ticktext ?? []).flatMap((markup) => markup.split("<br>"));
  const widths = lines.map((line) => {
    RULER.font = `${/<\/?b>/.test(line) ? "bold " : ""}${FONT.size}px ${FONT.family}`;
    return RULER.measureText(line.replace(/<\/?b>/g, "").replace(/&\w+;/g, "&")).width;
  });
  const titleRoom = (axis) => (axis?.title ? TITLE_LINE * axis.title.text.split("<br>").length + TITLE_GAP : 0);
  const labelRoom = Math.max(NUMBER_WIDTH, ...widths) + TITLE_GAP;
  return { l: Math.ceil(labelRoom + titleRoom(yaxis)), r: 16, t: 16, b: TICK_HEIGHT + titleRoom(xaxis) };
}

function draw(id, traces, { xaxis, yaxis, margin, ...layout }, onClick) {
  const axis = { automargin: true, gridcolor: "#ECEFF3", zerolinecolor: "#B5BCC6", fixedrange: true, exponentformat: "e" };
  const chart = $(id);
  chart.style.height = `${layout.height ?? HEIGHT}px`;
  const isNew = !chart.data;
  const whole = {
    height: HEIGHT,
    width: chart.clientWidth,
    margin: { ...marginsFor(xaxis, yaxis), ...margin },
    font: { ...FONT },
    hovermode: "closest",
    dragmode: false,
    showlegend: false,
    legend: LEGEND_ABOVE,
    xaxis: { ...axis, ...xaxis },
    yaxis: { ...axis, ...yaxis },
    ...layout,
  };
  Plotly.react(chart, traces, whole, { displayModeBar: false, typesetMath: false });
  if (isNew) WIDTHS.observe(chart);
  chart.removeAllListeners("plotly_click");
  if (onClick) chart.on("plotly_click", ({ points: [point] }) => point?.customdata && onClick(point.customdata));
  makeScalable(chart);
}

const WIDTHS = new ResizeObserver((entries) => {
  for (const { target: chart } of entries) {
    if (!chart.clientWidth || chart.clientWidth === chart.layout.width || matchMedia("print").matches) continue;
    Plotly.relayout(chart, { width: chart.clientWidth });
    makeScalable(chart);
    showRings(chart);
  }
});

// Printing leaves no time to draw again, so the style sheet scales each chart to the paper.
function makeScalable(chart) {
  const { width, height } = chart.layout;
  chart.style.setProperty("--width", `${width}px`);
  chart.style.setProperty("--shape", `${width} / ${height}`);
  for (const layer of chart.querySelectorAll(".main-svg")) layer.setAttribute("viewBox", `0 0 ${width} ${height}`);
}

// A row for each label, the first on top.
function featureRows(labels) {
  const lines = Math.max(...labels.map((text) => text.split("<br>").length));
  return {
    height: Math.max(HEIGHT, AXIS_HEIGHT + (6 + 15 * lines) * labels.length),
    yaxis: {
      tickvals: range(labels.length),
      ticktext: labels,
      range: [labels.length - 0.4, -0.6],
      ticklabelstandoff: 6,
      showgrid: false,
      zeroline: false,
    },
  };
}

function colourBar(title, extra) {
  return { title: { text: plain(shortened(title, 36)), side: "right" }, thickness: 10, outlinewidth: 0, xpad: 4, exponentformat: "e", ...extra };
}

const whiskers = (array, arrayminus) => ({ array, arrayminus, symmetric: !arrayminus, color: INK, thickness: 1.2, width: 3 });
const dotSize = (share) => Math.sqrt(LEAST_DOT ** 2 + (LARGEST_DOT ** 2 - LEAST_DOT ** 2) * share);

// Where some rows stand for more than others, a dot's area grows with its row's weight.
function dotSizes(view, rows, usual) {
  if (!view.weighted) return usual;
  view.fullWeight ??= view.weight.reduce((a, b) => Math.max(a, b), (LARGEST_WEIGHS * sum(view.weight, Number)) / view.weight.length);
  return rows.map((row) => dotSize(view.weight[row] / view.fullWeight));
}

function dotsNote(view, drawn, rows) {
  const sample = drawn < rows.length ? ` A sample of ${count(drawn)} of the ${count(rows.length)} rows is drawn, with the extremes.` : "";
  return (view.weighted ? " Larger dots stand for more of the rows that occur." : "") + sample;
}

// A scale for some numbers, on which a missing value stands past the end under its name.
function scaleWithGap(values, missingName) {
  const known = values.filter(Number.isFinite);
  if (!values.includes(NaN)) return { place: Number, axis: {} };
  const [low, high] = known.length ? [Math.min(...known), Math.max(...known)] : [0, 0];
  const width = high - low || 1;
  const gap = high + width / 4;
  const power = 10 ** Math.floor(Math.log10(width / 4));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= width / 4);
  const ticks = range(5).map((k) => (Math.ceil(low / step) + k) * step).filter((tick) => known.length && tick <= high);
  const axis = { tickvals: [...ticks, gap], ticktext: [...ticks.map((tick) => tickText(Number(tick.toPrecision(TRUE_DIGITS)))), missingName] };
  return { place: (value) => (Number.isNaN(value) ? gap : value), axis, gap, width };
}

const tickText = (tick) => (Math.abs(tick) >= LONG_NUMBER ? tick.toExponential() : String(tick));

// Likewise for milliseconds since 1970.
function timeScale(values, missingName) {
  const scale = scaleWithGap(values, missingName);
  const known = values.filter(Number.isFinite);
  const [first, last] = [Math.min(...known), Math.max(...known)];
  const ticks = known.length ? unique([first, (first + last) / 2, last]) : [];
  const letters = last - first > TWO_DAYS ? "2000-01-01".length : "2000-01-01 00:00:00".length;
  const texts = ticks.map((time) => new Date(time).toISOString().slice(0, letters).replace("T", "<br>"));
  const gap = "gap" in scale ? [scale.gap] : [];
  return { ...scale, axis: { tickvals: [...ticks, ...gap], ticktext: [...texts, ...gap.map(() => missingName)] } };
}
