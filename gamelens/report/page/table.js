// The table of explained rows, a page at a time.

const PAGE_ROWS = 11;

function element(tag, text, attributes = {}) {
  const node = document.createElement(tag);
  node.textContent = text;
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

function tableColumns({ view, ranked }) {
  const contributions = $("cells").value === "contribution";
  const features = ranked.map(({ j }) => {
    const { name, value, contribution } = view.features[j];
    return { key: j, name, ...(contributions ? { numbers: contribution } : value) };
  });
  return [
    { key: "row", name: "Row", numbers: view.rows },
    ...(view.source ? [{ key: "source", name: "In your file", numbers: view.source }] : []),
    ...(view.outcome.levels?.length ? [{ key: "outcome", name: "Outcome", ...view.outcome }] : []),
    { key: "prediction", name: "Prediction", numbers: view.prediction },
    ...features,
  ];
}

// The filtered rows in the table's order, with missing values last.
function sortedRows(state) {
  const { numbers: keys } = tableColumns(state).find(({ key }) => key === state.sortBy) ?? { numbers: state.view.rows };
  return [...state.rows].sort((a, b) => Number.isNaN(keys[a]) - Number.isNaN(keys[b]) || state.sortSign * (keys[a] - keys[b]) || a - b);
}

function drawTable(state, choose, sort) {
  const [table, columns, rows] = [$("rows"), tableColumns(state), state.sorted];
  const focused = table.contains(document.activeElement) && document.activeElement;

  const head = element("tr", "");
  for (const { key, name } of columns) {
    const heading = element("th", "", { scope: "col", class: key === state.feature ? "chosen" : "" });
    if (key === state.sortBy) heading.setAttribute("aria-sort", state.sortSign > 0 ? "ascending" : "descending");
    heading.appendChild(element("button", name, { type: "button", "data-key": key })).onclick = () => sort(key);
    head.append(heading);
  }
  table.tHead.replaceChildren(head);

  const first = state.page * PAGE_ROWS;
  const shown = rows.slice(first, first + PAGE_ROWS);
  const stop = shown.includes(state.row) ? state.row : shown[0];
  const lines = shown.map((row, k) => {
    const line = element("tr", "", { tabindex: row === stop ? 0 : -1, "aria-current": row === state.row });
    line.append(...columns.map((values) => element("td", cell(values, row))));
    line.onclick = () => choose({ row });
    line.onkeydown = (event) => {
      const step = { ArrowUp: -1, ArrowDown: 1, Enter: 0, " ": 0 }[event.key];
      if (step === undefined) return;
      event.preventDefault();
      choose({ row: rows[first + k + step] ?? row });
    };
    return line;
  });
  table.tBodies[0].replaceChildren(...lines);
  if (focused) table.querySelector(focused.dataset.key ? `[data-key="${focused.dataset.key}"]` : "[tabindex='0']")?.focus({ preventScroll: true });

  const pages = Math.max(1, Math.ceil(rows.length / PAGE_ROWS));
  $("page").textContent = `${state.page + 1} of ${count(pages)}`;
  $("previous").disabled = state.page === 0;
  $("next").disabled = state.page === pages - 1;
}
