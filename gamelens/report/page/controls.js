// The menus and boxes. Each has the id of the part of the state that it shows and changes.

const MENUS = [...SUBJECT_PARTS, "kind", "feature", "colour", "cells", "payoff", "measure"];
const BOXES = ["from", "to", "top", "steps", "threshold"];
const CELL_NAMES = { values: "Values", contributions: "Contributions" };
const KIND_NAMES = { choice: "Whole choice", importance: "Importance", beeswarm: "Beeswarm", decision: "Decision" };
const WORDINGS = {
  kind: (kind) => KIND_NAMES[kind],
  cells: (cells) => CELL_NAMES[cells],
  colour: (key) => key.replace(/^of /, ""),
  measure: (name) => name.replaceAll("_", " "),
};

const changesOffered = new Map(); // by a menu's id, what each of its options changes

// Each option is its text, the changes that it makes, and whether it is the chosen one.
function showMenu(id, options, hidden = false) {
  const menu = $(id);
  if (!menu) return;
  const texts = options.map(([text]) => text);
  remembered(`menu ${id}`, [JSON.stringify(texts)], () => menu.replaceChildren(...texts.map((text) => new Option(text, text))));
  menu.selectedIndex = Math.max(0, options.findLastIndex(([, , isChosen]) => isChosen));
  menu.title = menu.value;
  menu.parentElement.hidden = hidden;
  changesOffered.set(id, options.map(([, changes]) => changes));
}

function showControls(state, typedIn) {
  const optionsOf = (part, chosen) =>
    (state.offers.get(part) ?? []).map((name) => [WORDINGS[part]?.(name) ?? name, { [part]: name }, name === chosen]);
  const hasCheckpoints = REPORT.training || REPORT.views.some((view) => view.checkpoint !== "final");
  for (const part of MENUS) {
    const chosen = part === "feature" ? state.feature?.name : state[part];
    showMenu(part, optionsOf(part, chosen), part === "checkpoint" && !hasCheckpoints);
  }
  if (!state.view) return;

  const { filter, missing } = state;
  showMenu("outcome", [["all", { outcome: null }], ...optionsOf("outcome", state.outcome)], !state.view.outcome.levels.length);
  showMenu("filter", [["nothing", { filter: null }], ...optionsOf("filter", filter?.name)]);
  const levels = (filter?.levels ?? []).map((level) => [level, { is: level, missing: null }, level === state.is]);
  const gaps = [
    [filter?.missingName, { is: null, missing: "only" }, missing === "only"],
    ["not missing", { is: null, missing: "no" }, missing === "no"],
  ];
  const values = [...(filter?.hasGaps ? gaps : []), ...levels];
  showMenu("is", [[filter?.levels?.includes("anything") ? "(any value)" : "anything", { is: null, missing: null }], ...values], !values.length);
  for (const part of ["from", "to"]) $(part).parentElement.hidden = !filter || !!filter.levels || missing === "only";
  // The box being typed in may hold half a number, such as "-" or "0.".
  for (const part of BOXES) if (part !== typedIn) $(part).value = state[part] ?? "";
}

function listenToControls(go) {
  for (const id of [...MENUS, "outcome", "filter", "is"]) {
    $(id)?.addEventListener("change", () => go(changesOffered.get(id)[$(id).selectedIndex]));
  }
  for (const part of BOXES) $(part).addEventListener("input", () => go({ [part]: $(part).value || null }, part));
  $("clear").addEventListener("click", () => go({ outcome: null, filter: null }));
}
