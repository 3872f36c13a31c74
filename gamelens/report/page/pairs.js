// The pairs of features that interact most.

function drawPairs({ view, ofChoice, output }, go) {
  const pairs = ofChoice ? view.choice.interactions : view.summary.interactions;
  $("pairs-section").hidden = !pairs || view.summary.constant || view.features.length < 2;
  if ($("pairs-section").hidden) return;
  $("pairs").hidden = $("pairs-save").hidden = !pairs.length;
  if (!pairs.length) {
    $("pairs-note").textContent = "No pair interacts in these rows by more than sampling or rounding explains.";
    return;
  }
  const show = ({ feature, partner }) => {
    const { value } = named(view.features, partner);
    return { feature, colour: value ? keyOf(value) : null };
  };
  const hasErrors = pairs.some(({ stderr }) => stderr > 0);
  const bars = {
    type: "bar",
    orientation: "h",
    x: pairs.map(({ strength }) => strength),
    y: range(pairs.length),
    width: 0.65,
    marker: { color: PALE },
    error_x: { ...whiskers(pairs.map(({ stderr }) => stderr)), visible: hasErrors },
    customdata: pairs.map(show),
    hovertext: pairs.map(({ feature, partner, strength }) => `${plain(feature)} × ${plain(partner)}: ${format(strength)}`),
    hoverinfo: "text",
  };
  // On the scale of the leading feature, so that weak pairs look weak even where there is no other.
  const leader = ranking(view, view.all, ofChoice)[0];
  const reach = 1.05 * Math.max(leader.mean, ...pairs.map(({ strength, stderr }) => strength + stderr));
  const line = { type: "line", x0: leader.mean, x1: leader.mean, yref: "paper", y0: 0, y1: 1, line: { color: GREY, width: 1, dash: "dash" } };
  const short = (name) => plain(shortened(name, NARROW.matches ? 22 : 40));
  const labels = pairs.map(({ feature, partner }) => `${short(feature)}<br>× ${short(partner)}`);
  const xaxis = { ...titled(`Mean absolute contribution of the pair to ${ofChoice ? wholeChoice(view) : output}`), range: [0, reach] };
  draw("pairs", [bars], { ...featureRows(labels), xaxis, shapes: [line], hovermode: "y" }, go);
  $("pairs-note").textContent =
    `The strongest pairs, as k-SII of order 2: what two features add beyond their own effects. ` +
    `The dashed line is the importance of ${leader.feature.name}.${hasErrors ? " Whiskers are a row's mean standard error." : ""}`;
}
