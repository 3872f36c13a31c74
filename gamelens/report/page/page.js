// The page's state, and what each control changes.

const state = { sortBy: "row", sortSign: 1, page: 0 };

// Fill a menu, keep its choice if that is still on offer, and return the choice.
function offer(id, choices, hidden = false) {
  const [menu, before] = [$(id), $(id).value];
  const options = choices.map((choice) => (Array.isArray(choice) ? new Option(...choice) : new Option(choice, choice)));
  menu.replaceChildren(...options);
  if (options.some((option) => option.value === before)) menu.value = before;
  menu.parentElement.hidden = hidden;
  return menu.value;
}

function showView() {
  let views = REPORT.views;
  for (const id of ["agent", "variant", "checkpoint"]) {
    const choices = unique(views.map((view) => view[id]));
    const choice = offer(id, choices, id === "checkpoint" && choices.join() === "final");
    views = views.filter((view) => view[id] === choice);
  }
  const earlier = state.view?.features[state.feature].name;
  const view = (state.view = views[0].unpacked ??= unpack(views[0]));
  const order = ranking(view, range(view.rows.length)).map(({ j }) => j);
  state.feature = order.find((j) => view.features[j].name === earlier) ?? order[0];

  const features = order.map((j) => [view.features[j].name, j]);
  offer("feature", features);
  offer("filter-feature", [["nothing", ""], ...features]);
  offer("outcome", [["all", ""], ...(view.outcome.levels ?? [])], !view.outcome.levels?.length);
  for (const section of document.querySelectorAll(".ranked")) section.hidden = view.summary.constant;
  $("settings").textContent = JSON.stringify(view.settings, null, 2);
  showFindings(view);
  showSettling(view, order);
  applyFilters();
}

function showFindings(view) {
  const { summary } = view;
  const percent = (share) => `${Number((100 * share).toPrecision(2))}%`;
  const [headline, ...findings] = summary.findings.filter((line) => line !== summary.caption);
  $("headline").textContent = headline;
  $("findings").replaceChildren(...findings.map((line) => element("li", line)));

  const noise = relativeError(view);
  const exact = "r2" in summary ? "none: the values are exact for the trees" : summary.method === "exact" ? "none: the values are exact" : "none were found";
  const facts = {
    Method: summary.method,
    Background: summary.background,
    "Standard errors": summary.method === "partition" ? "not available" : noise === Infinity ? "unbounded: sampling met no effect" : noise ? `${percent(noise)} of the values' size` : exact,
  };
  if ("r2" in summary) {
    const unknown = summary.attribution_error === null;
    facts["Held-out R²"] = summary.r2?.toFixed(4) ?? "undefined";
    facts["Attribution error"] = unknown ? "unknown: there is nothing to check against" : `${percent(summary.attribution_error)} from the agent's own Shapley values`;
  }
  if (view.weighted) facts.Weights = "Rows stand for different shares of all that occur, and means weigh them so.";
  if (view.rows.length < view.total) {
    facts.Rows = `This page holds a random sample of ${count(view.rows.length)} of the ${count(view.total)} explained rows. Findings and unfiltered importance use all.`;
  }
  $("trust").replaceChildren(...Object.entries(facts).flatMap(([name, fact]) => [element("dt", name), element("dd", fact)]));
  $("notes").replaceChildren(...summary.notes.map((note) => element("p", note.replaceAll("`", ""))));
}

function showSettling({ settling, features, summary }, order) {
  $("settling-section").hidden = !settling || summary.constant;
  if ($("curves")?.data) Plotly.Plots.resize("curves"); // it shares the row
  if ($("settling-section").hidden) return;
  const series = order.slice(0, PALETTE.length).map((j) => {
    const own = range(settling.feature.length).filter((k) => String(settling.feature[k]) === features[j].name);
    return { name: features[j].name, step: own.map((k) => settling.checkpoint[k]), mean: own.map((k) => settling.importance[k]) };
  });
  drawLines("settling", series, "Checkpoint", titled("Importance"));
}

function showCurves() {
  const [measure, packed] = REPORT.training.measures[$("measure").value];
  const series = packed.map(({ name, ...parts }) => ({ name, ...Object.fromEntries(Object.entries(parts).map(([part, own]) => [part, numbers(own)])) }));
  const scale = REPORT.training.scales[measure];
  drawLines("curves", series, REPORT.training.step, { ...titled(label(measure.replaceAll("_", " "))), ...scale });
}

function applyFilters() {
  const { view } = state;
  const filtered = view.features[$("filter-feature").value]?.value;
  const level = offer("filter-level", filtered?.levels ?? [], !filtered?.levels);
  const [low, high] = ["filter-low", "filter-high"].map((id) => {
    $(id).parentElement.hidden = !filtered || !!filtered.levels;
    return filtered?.numbers instanceof Float32Array ? Math.fround($(id).valueAsNumber) : $(id).valueAsNumber;
  });
  const inRange = (value) => (Number.isNaN(low) || value >= low) && (Number.isNaN(high) || value <= high);
  const kept = (row) => !filtered || (filtered.levels ? cell(filtered, row) === level : inRange(filtered.numbers[row]));
  const outcome = $("outcome").value;
  state.rows = range(view.rows.length).filter((row) => (!outcome || cell(view.outcome, row) === outcome) && kept(row));
  state.ranked = ranking(view, state.rows);
  state.sorted = sortedRows(state);
  $("count").textContent = `${count(state.rows.length)} of ${count(view.rows.length)} rows`;
  choose({ feature: state.feature, row: state.rows.includes(state.row) ? state.row : state.sorted[0] }, true);
}

// Choose a feature, a row or both, and redraw what depends on them.
function choose(choice, redrawAll = false) {
  const newFeature = redrawAll || ("feature" in choice && choice.feature !== state.feature);
  Object.assign(state, choice);
  if ("row" in choice) state.page = Math.floor(Math.max(0, state.sorted.indexOf(state.row)) / PAGE_ROWS);
  $("feature").value = state.feature;
  drawTable(state, choose, sort);
  if (state.view.summary.constant) return;
  if (newFeature || $("overview-kind").value !== "importance") drawOverview(state, choose);
  if (newFeature) drawDependence(state, choose);
  else Plotly.relayout("dependence", { shapes: rowRing(state) });
  drawWaterfall(state, choose);
}

function sort(key) {
  Object.assign(state, { sortSign: key === state.sortBy ? -state.sortSign : 1, sortBy: key });
  showPage(0, true);
}

function showPage(page, sortAgain = false) {
  Object.assign(state, { page, sorted: sortAgain ? sortedRows(state) : state.sorted });
  drawTable(state, choose, sort);
}

function clearRange() {
  $("filter-low").value = $("filter-high").value = "";
  applyFilters();
}

const on = (ids, event, action) => ids.forEach((id) => $(id).addEventListener(event, action));
on(["agent", "variant", "checkpoint"], "change", showView);
on(["outcome", "filter-level"], "change", applyFilters);
on(["filter-low", "filter-high"], "input", applyFilters);
on(["filter-feature"], "change", clearRange);
on(["clear"], "click", () => {
  $("outcome").value = $("filter-feature").value = "";
  clearRange();
});
on(["feature"], "change", () => choose({ feature: Number($("feature").value) }));
on(["overview-kind", "overview-features"], "input", () => drawOverview(state, choose));
on(["threshold", "waterfall-features"], "input", () => drawWaterfall(state, choose));
on(["cells"], "change", () => showPage(state.page, true));
on(["previous"], "click", () => showPage(state.page - 1));
on(["next"], "click", () => showPage(state.page + 1));

if (REPORT.views.length) showView();
else for (const part of document.querySelectorAll(".of-actions")) part.hidden = true;
if (REPORT.payoffs.length) {
  offer("payoff", REPORT.payoffs.map(({ title }, k) => [title, k]));
  on(["payoff"], "change", showPayoff);
  showPayoff();
}
if (REPORT.training) {
  offer("measure", REPORT.training.measures.map(([name], k) => [name.replaceAll("_", " "), k]));
  on(["measure"], "change", showCurves);
  showCurves();
}
