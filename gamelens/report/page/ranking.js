// Importance over some of the rows, with the bootstrap of gamelens.explain.importance.

const RESAMPLES = 1000;
const MOST_UNITS = 400; // more matches are resampled in this many bundles
const TAIL = 0.025;

// The features, the most important first. Over all rows, the numbers are those of summary.json and the figures.
function ranking(view, rows, ofChoice) {
  const saved = ofChoice ? view.choice.importance : view.summary.importance;
  if (rows === view.all && saved.length) {
    const features = new Map(view.features.map((feature) => [feature.name, feature]));
    return saved.map((own) => ({
      feature: features.get(own.feature),
      mean: own.importance,
      interval: () => [own.ci_low ?? NaN, own.ci_high ?? NaN],
    }));
  }
  const mass = sum(rows, (row) => view.weight[row]) || 1;
  let resampling;
  const ranked = view.features.map((feature) => {
    const values = ofChoice ? feature.inChoice : feature.contribution;
    let [total, known] = [0, null];
    for (const row of rows) total += view.weight[row] * Math.abs(values[row]);
    const mean = total / mass;
    const interval = () => {
      // A distinct row stands for many matches, and the page does not hold which.
      if (view.distinct) return [NaN, NaN];
      resampling ??= resample(view, rows);
      return (known ??= bootstrap(view, rows, resampling, values, feature.stderr, mean));
    };
    return { feature, mean, interval };
  });
  return ranked.sort((a, b) => b.mean - a.mean);
}

// The same draws each time, so that an address always shows the same intervals.
function seededRandom() {
  const [multiplier, increment] = [1664525, 1013904223];
  let seed = 0;
  return () => (seed = (Math.imul(seed, multiplier) + increment) >>> 0) / 2 ** 32;
}

// Rows of one match are alike, so they are drawn together.
function resample(view, rows) {
  const random = seededRandom();
  const matches = [...grouped(rows, (row) => view.match[row]).values()];
  const size = Math.min(matches.length, MOST_UNITS);
  const [unitOf, masses] = [new Uint16Array(view.rows.length), new Float64Array(size)];
  matches.forEach((own, k) => {
    const unit = k < size ? k : Math.floor(random() * size);
    for (const row of own) {
      unitOf[row] = unit;
      masses[unit] += view.weight[row];
    }
  });
  const picks = new Uint16Array(RESAMPLES * size);
  for (let k = 0; k < picks.length; k++) picks[k] = random() * size;
  return { size, unitOf, picks, masses: resampledSums(masses, picks), mass: sum(masses, Number) };
}

function resampledSums(totals, picks) {
  const sums = new Float64Array(RESAMPLES);
  for (let draw = 0, k = 0; draw < RESAMPLES; draw++) {
    let total = 0;
    for (const end = k + totals.length; k < end; k++) total += totals[picks[k]];
    sums[draw] = total;
  }
  return sums;
}

// As by Student's t, since resampling few units understates their spread (Hesterberg, 2015).
function widening(units) {
  const freedom = units - 1;
  return Math.sqrt(units / freedom) * (1 + 1.21 / freedom + 1.44 / freedom ** 2);
}

function bootstrap(view, rows, { size, unitOf, picks, masses, mass }, values, stderr, mean) {
  if (size < 2) return [NaN, NaN];
  const totals = new Float64Array(size);
  let [least, most] = [0, 0]; // noise inflates the sizes, and what sampling missed counts for nothing in them
  for (const row of rows) {
    const [weight, square, doubt] = [view.weight[row], values[row] ** 2, stderr ? 4 * stderr[row] ** 2 : 0];
    totals[unitOf[row]] += weight * Math.abs(values[row]);
    least += weight * Math.sqrt(Math.max(0, square - doubt));
    most += weight * Math.sqrt(square + doubt);
  }
  const means = resampledSums(totals, picks).map((total, draw) => total / masses[draw]).sort();
  const shift = (share) => widening(size) * (means[Math.round(share * (RESAMPLES - 1))] - mean);
  const [low, high] = [least / mass + shift(TAIL), most / mass + shift(1 - TAIL)];
  return [Math.min(Math.max(low, 0), mean), Math.max(high, mean)];
}
