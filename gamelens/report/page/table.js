// The table of explained rows, a page at a time.

const PAGE_ROWS = 11;

function tableColumns(view, ranked, cells) {
  const features = ranked.map(({ feature }) => feature);
  const inputs = unique([...features.map(({ value }) => value).filter(Boolean), ...view.inputs]);
  const own = cells === "values" ? inputs : features.map(({ name, contribution }) => ({ name, numbers: contribution }));
  return [
    { key: "row", name: "Row", numbers: view.rows },
    view.source && { key: "source", name: "In your file", numbers: view.source },
    view.outcome.levels.length && { ...view.outcome, key: "outcome", name: "Outcome" },
    view.weighted && { key: "weight", name: "Weight", numbers: view.weight },
    { key: "prediction", name: "Prediction", numbers: view.prediction },
    ...own.map((values) => ({ ...values, key: keyOf(values) })),
  ].filter(Boolean);
}

// Missing values come last.
function sortedRows(rows, keys, order) {
  const sign = order === "ascending" ? 1 : -1;
  return rows.toSorted((a, b) => Number.isNaN(keys[a]) - Number.isNaN(keys[b]) || sign * (keys[a] - keys[b]) || a - b);
}

const pageOf = ({ place }) => Math.floor(place / PAGE_ROWS);

function tableHead({ columns, sort, order, feature }, go) {
  const head = element("tr", "");
  for (const { key, name } of columns) {
    const heading = element("th", "", { scope: "col", class: key === keyOf(feature) ? "chosen" : "" });
    if (key === sort) heading.setAttribute("aria-sort", order);
    const button = heading.appendChild(element("button", name, { type: "button", "data-key": key }));
    button.addEventListener("click", () => go({ sort: key, order: key === sort && order === "ascending" ? "descending" : null }));
    head.append(heading);
  }
  return head;
}

function tableLine({ view, columns, sorted, row: chosen }, place, go) {
  const row = sorted[place];
  const line = element("tr", "", { tabindex: row === chosen ? 0 : -1, "aria-current": row === chosen });
  line.append(...columns.map((values) => element("td", cell(values, row), Number.isNaN(values.numbers[row]) ? { class: "missing" } : {})));
  line.addEventListener("click", () => go({ row: view.rows[row] }));
  line.addEventListener("keydown", (event) => {
    const step = { ArrowUp: -1, ArrowDown: 1, PageUp: -PAGE_ROWS, PageDown: PAGE_ROWS }[event.key];
    if (!step) return;
    event.preventDefault();
    go({ row: view.rows[sorted[Math.min(Math.max(place + step, 0), sorted.length - 1)]] }, "arrows");
  });
  return line;
}

function drawTable(state, go) {
  const [table, { sorted, view }, page] = [$("rows"), state, pageOf(state)];
  const focused = table.contains(document.activeElement) && document.activeElement;
  const places = range(PAGE_ROWS).map((k) => page * PAGE_ROWS + k).filter((place) => place < sorted.length);
  table.tHead.replaceChildren(tableHead(state, go));
  table.tBodies[0].replaceChildren(...places.map((place) => tableLine(state, place, go)));
  const stops = [...table.querySelectorAll("button, [tabindex='0']")];
  if (focused) stops.find((stop) => stop.dataset.key === focused.dataset.key)?.focus({ preventScroll: true });

  const pages = Math.max(1, Math.ceil(sorted.length / PAGE_ROWS));
  $("page").textContent = `${count(page + 1)} of ${count(pages)}`;
  // A button that is really disabled would drop the keyboard's focus.
  $("previous").setAttribute("aria-disabled", page === 0);
  $("next").setAttribute("aria-disabled", page === pages - 1);
  $("source-note").hidden = !view.source;
}

function listenToPager(stateNow, go) {
  for (const [id, step] of [["previous", -1], ["next", 1]]) {
    $(id).addEventListener("click", () => {
      const state = stateNow();
      const row = state.sorted[(pageOf(state) + step) * PAGE_ROWS];
      if (row !== undefined) go({ row: state.view.rows[row] });
    });
  }
}
