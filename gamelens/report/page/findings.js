// The sentences: what was found, how far to trust it, and what the filtered rows say.

const [OPENING_WORDS, LEAST_OPENING] = [120, 3]; // a minute's reading; warnings may come before the main finding

// A saved policy's result begins with its return, which is shown under `id` and is no headline.
function findingsAfterEvidence(summary, id) {
  const lines = summary.findings.filter((line) => line !== summary.caption);
  $(id).textContent = "mean_return" in summary ? lines.shift() : "";
  return lines;
}

function showFindings(state) {
  const { view } = state;
  const { summary } = view;
  const lines = findingsAfterEvidence(summary, "evidence");
  let words = 0;
  const opening = lines.filter((line, k) => (words += line.split(" ").length) <= OPENING_WORDS || k < LEAST_OPENING);
  const more = lines.slice(opening.length);
  $("findings-scope").textContent = `over all ${counted(view.total, "explained row")}, whatever the filters`;
  $("headline").textContent = opening[0];
  $("findings").replaceChildren(...opening.slice(1).map((line) => element("li", line)));
  $("more-findings").replaceChildren(...more.map((line) => element("li", line)));
  $("more").hidden = !more.length;
  $("more").firstElementChild.textContent = counted(more.length, "more finding");

  $("caption").textContent = summary.caption;
  const facts = Object.entries(trustFacts(view));
  $("trust").replaceChildren(...facts.flatMap(([name, fact]) => [element("dt", name), element("dd", fact)]));
  fill("notes", "p", summary.notes);
  $("settings").textContent = JSON.stringify(view.settings, null, 2);
}

function errorsInWords({ summary, noise }) {
  if (summary.method === "partition") return "not available";
  if (noise === null) return "unbounded: sampling met no effect";
  if (noise) return `${percent(noise)} of the values' size`;
  if ("r2" in summary) return "none: the values are exact for the trees";
  return summary.method === "exact" ? "none: the values are exact" : "none were found";
}

function trustFacts(view) {
  const { summary } = view;
  const facts = { Method: summary.method, "Standard errors": errorsInWords(view) };
  if (!summary.caption) facts.Background = summary.background;
  if ("r2" in summary) {
    facts["Held-out R²"] = summary.r2?.toFixed(DIGITS) ?? "undefined";
    facts["Attribution error"] =
      summary.attribution_error === null
        ? "unknown: there is nothing to check against"
        : `${percent(summary.attribution_error)} from the agent's own Shapley values`;
  }
  if (view.rows.length < view.total) {
    const sample = `a random sample of ${count(view.rows.length)} of the ${count(view.total)} explained rows`;
    facts.Rows = `This page holds ${sample}. Findings and unfiltered importance use all.`;
  }
  return facts;
}

function leaderInWords(state) {
  const [first, second] = state.ranked;
  const what = state.ofChoice ? state.view.choice.name : state.output;
  if (!first.mean) return `no feature moves the ${what}`;
  const isClose = second?.mean > 0 && second.interval()[1] >= first.interval()[0];
  const rival = isClose ? ` Its interval overlaps that of ${second.feature.name}.` : "";
  return `${first.feature.name} moves the ${what} most, by ${format(first.mean)} on average.${rival}`;
}

function showFiltered(state) {
  const { view, rows } = state;
  $("count").textContent = `${count(rows.length)} of ${counted(view.rows.length, "row")}`;
  const line = $("filtered");
  line.hidden = rows === view.all || (view.summary.constant && rows.length > 0);
  if (line.hidden) line.textContent = "";
  else if (rows.length) line.textContent = `In the filtered rows (${filtersInWords(state)}), ${leaderInWords(state)}`;
  else line.textContent = `No row has ${filtersInWords(state)}.${extentInWords(state.filter)} Widen or clear the filters.`;
}

function extentInWords(input) {
  const known = input && !input.levels ? input.numbers.filter(Number.isFinite).sort() : [];
  return known.length ? ` In all rows it runs from ${format(known[0])} to ${format(known.at(-1))}.` : "";
}
