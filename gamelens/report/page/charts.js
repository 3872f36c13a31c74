// The look that all charts share. The colours are Okabe and Ito's, which colour-blind readers can tell apart.

const [BLUE, RED, GREY, PALE] = ["#0072B2", "#D55E00", "#777777", "#9CC7E2"];
const PALETTE = [BLUE, RED, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", GREY];
const LOW_TO_HIGH = [[0, BLUE], [0.5, "#A79FAE"], [1, RED]];

// Plotly reads labels as markup, and a user's text must stay text.
const plain = (text) => String(text).replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");

function label(text) {
  const [letters, most] = [[...String(text)], innerWidth < 600 ? 24 : 40];
  return plain(letters.length <= most ? text : `${letters.slice(0, most / 2 - 1).join("")}…${letters.slice(-most / 2).join("")}`);
}

function draw(id, traces, { xaxis, yaxis, ...layout }, onClick) {
  const axis = { automargin: true, gridcolor: "#ECEFF3", zerolinecolor: "#B5BCC6", fixedrange: true };
  const chart = $(id);
  Plotly.react(
    chart,
    traces,
    {
      height: 320,
      margin: { l: 10, r: 10, t: 16, b: 10 },
      font: { family: "system-ui, sans-serif", size: 12, color: "#1C2430" },
      hovermode: "closest",
      dragmode: false,
      showlegend: false,
      xaxis: { ...axis, ...xaxis },
      yaxis: { ...axis, ...yaxis },
      ...layout,
    },
    { responsive: true, displayModeBar: false, typesetMath: false },
  );
  chart.style.height = `${layout.height ?? 320}px`;
  chart.removeAllListeners("plotly_click");
  if (onClick) chart.on("plotly_click", ({ points: [point] }) => point?.customdata && onClick(point.customdata));
}

const titled = (text) => ({ title: { text, standoff: 8 } });

// A row for each label, the first on top.
function featureRows(labels) {
  return {
    height: Math.max(320, 70 + 21 * labels.length),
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

const colourBar = (title, extra) => ({ title: { text: title, side: "right" }, thickness: 10, outlinewidth: 0, ...extra });
const upright = (x, dash) => ({ type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, layer: "below", line: { color: GREY, width: 1, dash } });

// Lines with a legend; a band spans `min` to `max` where they differ.
function drawLines(id, series, xTitle, yaxis) {
  const traces = series.flatMap(({ name, step, mean, min, max }, k) => {
    const color = PALETTE[k % PALETTE.length];
    const line = { x: step, y: mean, name: label(name), mode: step.length > 3 ? "lines" : "lines+markers", line: { color, dash: k < 8 ? "solid" : "dash" } };
    if (!min || min.every((low, i) => low === max[i])) return [line];
    const outline = { x: [...step, ...[...step].reverse()], y: [...max, ...[...min].reverse()] };
    return [{ ...outline, fill: "toself", fillcolor: `${color}30`, mode: "none", hoverinfo: "skip", showlegend: false }, line];
  });
  draw(id, traces, { showlegend: true, legend: { orientation: "h", y: 1.02, yanchor: "bottom" }, xaxis: titled(xTitle), yaxis });
}
