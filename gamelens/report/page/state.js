// The one state of the page. What is asked for is a map from parts to names, as the address holds it.
// `resolve` turns that into all that is drawn. Nothing else decides what is shown, and no control is read for it.

const SUBJECT_PARTS = ["agent", "values", "checkpoint", "output"];
const BOUND_PARTS = ["from", "to", "is", "missing"];
const FILTER_PARTS = ["outcome", "filter", ...BOUND_PARTS];
const [TOP_FEATURES, WATERFALL_STEPS] = [12, 10];
const PARTNERS_SHARE = 0.05; // of a feature's importance, which its half of a pair must reach to colour it

// A column is named with a prefix, as a user's input may be called "prediction" or "row".
const keyOf = ({ name }) => `of ${name}`;
const named = (items, name) => items.find((item) => item.name === name);
const namesOf = (items) => items.map(({ name }) => name);

// Reads parts of `asked`. Those that hold go to `kept`, and what each could be to `offers`.
function reader(asked) {
  const [kept, offers] = [new Map(), new Map()];
  function choice(part, offered, usual = offered[0]) {
    offers.set(part, offered);
    if (!offered.includes(asked.get(part))) return usual;
    kept.set(part, asked.get(part));
    return asked.get(part);
  }
  function amount(part, usual, holds = Number.isFinite) {
    const number = asked.get(part)?.trim() ? Number(asked.get(part)) : NaN;
    if (!holds(number)) return usual;
    kept.set(part, String(number));
    return number;
  }
  return { kept, offers, choice, amount };
}

function resolve(asked) {
  const read = reader(asked);
  const state = REPORT.views.length ? resolveExplanation(read) : {};
  const titles = REPORT.payoffs.map(({ title }) => title);
  const ofAgent = REPORT.payoffs.find(({ summary }) => summary.subject === state.agent);
  state.payoff = read.choice("payoff", titles, ofAgent?.title);
  state.measure = read.choice("measure", namesOf(REPORT.training?.measures ?? []));
  const unknown = [...asked.keys()].filter((part) => !read.kept.has(part));
  return { ...state, parts: read.kept, offers: read.offers, unknown };
}

function resolveExplanation(read) {
  const state = {};
  let views = REPORT.views;
  for (const part of SUBJECT_PARTS) {
    state[part] = read.choice(part, unique(views.map((view) => view[part])));
    views = views.filter((view) => view[part] === state[part]);
  }
  const view = (views[0].unpacked ??= unpack(views[0]));
  const filters = resolveFilters(read, view);
  const rows = remembered("rows", [view, ...Object.values(filters)], () => filteredRows(view, filters));

  const kind = read.choice("kind", [...(view.choice ? ["choice"] : []), "importance", "beeswarm", "decision"]);
  const ofChoice = kind === "choice";
  const ranked = remembered("ranked", [view, rows, ofChoice], () => ranking(view, rows, ofChoice));
  const overall = ranking(view, view.all, !!view.choice);
  const feature = named(view.features, read.choice("feature", overall.map((own) => own.feature.name)));
  const colour = read.choice("colour", ["prediction", ...view.inputs.map(keyOf)], usualColour(view, feature));
  const isCount = (number) => Number.isInteger(number) && number > 0;
  Object.assign(state, filters, { view, rows, kind, ofChoice, ranked, feature, colour });
  state.top = read.amount("top", TOP_FEATURES, isCount);
  state.steps = read.amount("steps", WATERFALL_STEPS, isCount);
  state.threshold = read.amount("threshold", 0, (number) => Number.isFinite(number) && number >= 0);
  return Object.assign(state, resolveTable(read, state));
}

function resolveFilters(read, view) {
  const outcome = read.choice("outcome", view.outcome.levels, null);
  const filter = named(view.inputs, read.choice("filter", namesOf(view.inputs), null));
  const missing = read.choice("missing", filter?.hasGaps ? ["only", "no"] : [], null);
  const takesValues = filter && missing !== "only";
  const is = read.choice("is", (takesValues && filter.levels) || [], null);
  const [from, to] = ["from", "to"].map((part) => (takesValues && !filter.levels ? read.amount(part, null) : null));
  return { outcome, filter, missing, is, from, to };
}

// A value is within a bound if it is so as stored, or as displayed.
function isWithin(values, from, to) {
  const stored = values.numbers instanceof Float32Array ? Math.fround : Number;
  const isNear = (value, bound) => Math.abs(value - bound) <= Math.abs(bound) / 10 ** (DIGITS - 1);
  const isAbove = (value) => value >= stored(from) || (isNear(value, from) && Number(format(value)) >= from);
  const isBelow = (value) => value <= stored(to) || (isNear(value, to) && Number(format(value)) <= to);
  return (value) => (from === null || isAbove(value)) && (to === null || isBelow(value));
}

function filteredRows(view, { outcome, filter, missing, is, from, to }) {
  let rows = view.all;
  const keep = (values, holds) => (rows = rows.filter((row) => holds(values.numbers[row])));
  const keepLevel = (values, level) => keep(values, (code) => values.levels[code] === level);
  if (outcome !== null) keepLevel(view.outcome, outcome);
  if (is !== null) keepLevel(filter, is);
  if (missing) keep(filter, (value) => Number.isNaN(value) === (missing === "only"));
  if (from !== null || to !== null) keep(filter, isWithin(filter, from, to));
  return rows.length === view.all.length ? view.all : rows;
}

// The input that the feature interacts with most, if that accounts for a visible part of its values.
function usualColour(view, { name }) {
  const pair = view.summary.interactions?.find((own) => own.feature === name || own.partner === name);
  const importance = view.summary.importance.find((own) => own.feature === name)?.importance;
  if (!pair || !(pair.strength / 2 > PARTNERS_SHARE * importance)) return "prediction";
  const { value } = named(view.features, pair.feature === name ? pair.partner : pair.feature);
  return value ? keyOf(value) : "prediction";
}

// The table's page is the one with the chosen row, so that row is always in sight.
function resolveTable(read, { view, rows, ranked }) {
  const cells = read.choice("cells", ["values", "contributions"]);
  const columns = remembered("columns", [view, ranked, cells], () => tableColumns(view, ranked, cells));
  const sort = read.choice("sort", columns.map(({ key }) => key));
  const order = read.choice("order", ["ascending", "descending"]);
  const keys = columns.find(({ key }) => key === sort).numbers;
  const sorted = remembered("sorted", [rows, keys, order], () => sortedRows(rows, keys, order));
  const placeOf = (number) => sorted.findIndex((row) => view.rows[row] === number);
  const place = Math.max(0, placeOf(read.amount("row", NaN, (number) => placeOf(number) >= 0)));
  return { cells, columns, sort, order, sorted, place, row: sorted[place] };
}

// What is asked for after `changes`, in which null removes a part.
function changed(state, changes) {
  const asked = new Map(state.parts);
  const touches = (parts) => parts.some((part) => part in changes);
  // Named even while they are the default, which changes when the report is written again with more in it.
  if (state.view) for (const part of ["agent", "values", "checkpoint"]) asked.set(part, state[part]);
  if (touches(["filter"])) for (const part of BOUND_PARTS) asked.delete(part);
  if (touches(["agent"])) asked.delete("payoff");
  if (touches(["feature"])) asked.delete("colour");
  // A row's number means another row in another explanation, and another page in another order.
  if (touches(["agent", "values", "checkpoint", "sort", ...FILTER_PARTS])) asked.delete("row");
  for (const [part, name] of Object.entries(changes)) {
    if (name === null) asked.delete(part);
    else asked.set(part, String(name));
  }
  return asked;
}

function subjectInWords({ agent, values, output, checkpoint }) {
  const when = checkpoint !== "final" ? [`checkpoint ${checkpoint}`] : REPORT.training ? ["final checkpoint"] : [];
  return [agent, `${values} values`, output, ...when].join(" · ");
}

function filtersInWords({ outcome, filter, missing, is, from, to }) {
  const bounds = [
    is !== null && `is ${is}`,
    missing && (missing === "only" ? "is missing" : "is not missing"),
    from !== null && `from ${from}`,
    to !== null && `${from === null ? "up to" : "to"} ${to}`,
  ].filter(Boolean);
  const words = [outcome !== null && `outcome ${outcome}`, bounds.length && `${filter.name} ${bounds.join(" ")}`];
  return words.filter(Boolean).join("; ");
}

function scopeInWords(state) {
  const { view, rows } = state;
  const sample = view.rows.length < view.total ? "sampled row" : "row";
  if (rows === view.all) return subjectInWords(state);
  return `${subjectInWords(state)} · ${count(rows.length)} of ${counted(view.rows.length, sample)}: ${filtersInWords(state)}`;
}
