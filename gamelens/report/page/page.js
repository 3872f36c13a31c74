// Keeps the state and the address in step, and draws the page from the state.

let current;
let lastGesture = null;

function show(state, notice = "", gesture = null) {
  [current, lastGesture] = [state, gesture];
  $("notice").textContent = notice;
  showControls(state, gesture);
  const { view, payoff, measure } = state;
  const narrow = NARROW.matches;
  if (view) showExplanation(state, narrow);
  if (payoff) remembered("payoff", [payoff, state.agent, narrow], () => drawPayoff(state));
  if (measure) remembered("curves", [measure, narrow], () => drawCurves(measure));
}

// Each panel is drawn again when a part of the state that it reads has changed.
function showExplanation(state, narrow) {
  const { view, rows, ranked, feature, row, kind } = state;
  const scope = scopeInWords(state);
  const panel = (name, inputs, work) => remembered(name, [view, narrow, ...inputs], () => work(state, go));
  for (const section of document.querySelectorAll(".ranked")) section.hidden = view.summary.constant || !rows.length;
  $("table-section").hidden = !rows.length;
  panel("scope", [scope], showScope);
  panel("findings", [], showFindings);
  panel("filtered", [ranked, scope], showFiltered);
  panel("table", [state.columns, state.sorted, state.sort, row, feature], drawTable);
  if (rows.length && !view.summary.constant) {
    const inOverview = panel("overview", [ranked, kind, state.top, feature, kind === "decision" && row], drawOverview);
    const inDependence = panel("dependence", [rows, feature, state.colour], drawDependence);
    showRings($("overview"), inOverview(row));
    showRings($("dependence"), inDependence(row));
    panel("waterfall", [row, feature, state.steps, state.threshold], drawWaterfall);
  }
  panel("response", [], drawResponse);
  panel("pairs", [state.ofChoice], drawPairs);
  panel("settling", [], drawSettling);
}

function showScope(state) {
  for (const line of document.querySelectorAll(".scope")) line.textContent = scopeInWords(state);
  for (const line of document.querySelectorAll(".subject")) line.textContent = `${subjectInWords(state)} · not filtered`;
  document.title = `${subjectInWords(state)}: ${REPORT.title}`;
}

// A run of one gesture, such as typing a number or holding an arrow key, is one step of the history.
function go(changes, gesture = null) {
  const state = resolve(changed(current, changes));
  const lost = state.unknown.some((part) => FILTER_PARTS.includes(part)) && SUBJECT_PARTS.some((part) => part in changes);
  const before = lost && filtersInWords(current);
  const hasOtherOutput = !("output" in changes) && current.view && state.view && state.view.output !== current.view.output;
  const notice = [
    before && `The filters (${before}) do not all fit this explanation, and those that do not were cleared.`,
    hasOtherOutput && `This shows the ${state.view.output}, and no longer the ${current.view.output}.`,
  ].filter(Boolean).join(" ");
  const address = `#${new URLSearchParams([...state.parts])}`;
  const continues = gesture !== null && gesture === lastGesture;
  show(state, notice, gesture);
  if (address !== (location.hash || "#")) history[continues ? "replaceState" : "pushState"](null, "", address);
}

function openAddress() {
  const state = resolve(new Map(new URLSearchParams(location.hash.slice(1))));
  if (!state.unknown.length) show(state);
  else show(resolve(new Map()), "The address asks for something that this report does not hold, so this is the default view.");
}

for (const part of document.querySelectorAll(".of-actions")) part.hidden = !REPORT.views.length;
listenToControls(go);
listenToPager(() => current, go);
listenToExports(() => current);
addEventListener("hashchange", openAddress);
NARROW.addEventListener("change", () => show(current));
document.addEventListener("focusout", ({ target }) => {
  if (target.id === lastGesture) lastGesture = null;
});
openAddress();
