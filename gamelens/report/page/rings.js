// The rings that mark the chosen row. They lie over a chart, as Plotly would draw all its dots again to move them.

const RING = 8; // radius
const SVG = "http://www.w3.org/2000/svg";

// `places` are pairs of x and y, on the chart's axes.
function showRings(chart, places = chart.rings ?? []) {
  chart.rings = places.filter((place) => place.every(Number.isFinite));
  for (const ring of chart.querySelectorAll(".ring")) ring.remove();
  const { xaxis, yaxis } = chart._fullLayout;
  for (const [x, y] of chart.rings) {
    const ring = document.createElementNS(SVG, "circle");
    const attributes = { class: "ring", cx: xaxis._offset + xaxis.l2p(x), cy: yaxis._offset + yaxis.l2p(y), r: RING };
    for (const [name, value] of Object.entries(attributes)) ring.setAttribute(name, value);
    chart.querySelector(".main-svg").append(ring);
  }
}

// For a saved image.
function ringsAsShapes(chart) {
  const ring = { type: "circle", xsizemode: "pixel", ysizemode: "pixel", x0: -RING, x1: RING, y0: -RING, y1: RING };
  return (chart.rings ?? []).map(([xanchor, yanchor]) => ({ ...ring, xanchor, yanchor, line: { color: "black", width: 2 } }));
}

// The rows with the least and the most of `values`. Where these are drawn, every row's ring is within the axes.
function extremes(rows, values) {
  if (!rows.length) return [];
  let [least, most] = [rows[0], rows[0]];
  for (const row of rows) {
    if (values[row] < values[least]) least = row;
    if (values[row] > values[most]) most = row;
  }
  return [least, most];
}
