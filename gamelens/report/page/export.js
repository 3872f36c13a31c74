// What can be taken away: each chart as SVG or PNG, the filtered rows as CSV, and the page on paper.

const [EXPORT_WIDTH, EXPORT_LETTERS, LINE_HEIGHT, PNG_SCALE] = [760, 112, 16, 3];
const SINGLE_DIGITS = 7;
const FORMULA = /^'*[=+\-@\t\r]/; // a spreadsheet would run such text; an apostrophe stops that
const UTF8_MARK = "\uFEFF"; // without it, Excel reads the file in the system's encoding

function download(blob, words, extension) {
  const name = words.join(" ").replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 120).replace(/^-|-$/g, "");
  const link = element("a", "", { href: URL.createObjectURL(blob), download: `${name}.${extension}` });
  link.click();
}

// The image says whose numbers it shows and how to read them, as it will be seen without the page.
async function saveChart(id, extension) {
  const chart = $(id);
  const section = chart.closest("section");
  const heading = section.querySelector("h2").textContent;
  const about = section.querySelector(".about")?.textContent ?? "";
  const notes = [...section.querySelectorAll(".of-chart")].map((note) => note.textContent);
  const lines = [about, ...notes].flatMap((text) => linesOf(text, EXPORT_LETTERS)).map(plain);
  const above = LINE_HEIGHT * (lines.length + 2);
  const text = [`<b>${plain(heading)}</b>`, ...lines].join("<br>");
  const title = { text, font: { size: 12 }, xref: "container", yref: "container", x: 0.01, y: 1, yanchor: "top", pad: { t: LINE_HEIGHT + 4 } };
  const legendHeight = chart.querySelector(".legend")?.getBoundingClientRect().height ?? 0;
  const shapes = [...(chart.layout.shapes ?? []), ...ringsAsShapes(chart)];
  const layout = { ...structuredClone(chart.layout), title, shapes };
  layout.margin.t = above + legendHeight + LINE_HEIGHT;
  const size = { width: EXPORT_WIDTH, height: chart.layout.height + above, scale: extension === "png" ? PNG_SCALE : 1 };
  const figure = { data: chart.data, layout, config: { typesetMath: false } };
  const image = await Plotly.toImage(figure, { format: extension, imageDataOnly: true, ...size });
  const content = extension === "png" ? Uint8Array.from(atob(image), (letter) => letter.charCodeAt(0)) : image;
  download(new Blob([content], { type: extension === "png" ? "image/png" : "image/svg+xml" }), [id, about], extension);
}

const csvText = (text) => `"${(FORMULA.test(text) ? `'${text}` : text).replaceAll('"', '""')}"`;

function csvCell({ numbers: own, levels }, row) {
  if (Number.isNaN(own[row])) return "";
  if (levels) return csvText(levels[own[row]]);
  return String(own instanceof Float32Array ? Number(own[row].toPrecision(SINGLE_DIGITS)) : own[row]);
}

function saveRows(state) {
  const { view, sorted } = state;
  const ofFeatures = (words, part) =>
    view.features.filter((feature) => feature[part]).map((feature) => ({ name: `${words} of ${feature.name}`, numbers: feature[part] }));
  const columns = [
    ...tableColumns(view, state.ranked, "values").map((own) => (own.key === "source" ? { ...own, name: "In your file (from 0)" } : own)),
    { name: "Base value", numbers: view.base },
    ...ofFeatures("Contribution", "contribution"),
    ...ofFeatures("Standard error", "stderr"),
  ];
  const head = [...namesOf(columns), "Explanation"].map(csvText);
  const subject = csvText(subjectInWords(state));
  const lines = [head, ...sorted.map((row) => [...columns.map((values) => csvCell(values, row)), subject])];
  const content = UTF8_MARK + lines.map((cells) => `${cells.join(",")}\r\n`).join("");
  download(new Blob([content], { type: "text/csv" }), ["rows", scopeInWords(state)], "csv");
}

function listenToExports(stateNow) {
  for (const button of document.querySelectorAll("[data-chart]")) {
    button.addEventListener("click", () => saveChart(button.dataset.chart, button.dataset.format));
  }
  $("save-rows").addEventListener("click", () => saveRows(stateNow()));
  addEventListener("beforeprint", () => ($("more").open = true));
}
