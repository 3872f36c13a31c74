// The packed explanations, and how their numbers are worded.

const $ = (id) => document.getElementById(id);
const REPORT = JSON.parse($("data").textContent);
const DIGITS = 4;
const KEEPS_WHOLE_PART = 1e4;

const range = (size) => Array.from({ length: size }, (_, k) => k);
const unique = (items) => [...new Set(items)];
const sum = (items, size) => items.reduce((total, item) => total + size(item), 0);
const count = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (share) => `${Number((100 * share).toPrecision(2))}%`;

function element(tag, text, attributes = {}) {
  const node = document.createElement(tag);
  node.textContent = text;
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

const fill = (id, tag, lines) => $(id).replaceChildren(...lines.map((line) => element(tag, line.replaceAll("`", ""))));

const lastResults = new Map();

// Does `work` again only if one of `inputs` has changed since the last call under this name.
function remembered(name, inputs, work) {
  const last = lastResults.get(name);
  if (last?.inputs.every((input, k) => Object.is(input, inputs[k]))) return last.result;
  const result = work();
  lastResults.set(name, { inputs, result });
  return result;
}

function numbers(packed) {
  const text = atob(packed.bytes);
  const bytes = new Uint8Array(text.length);
  for (let k = 0; k < text.length; k++) bytes[k] = text.charCodeAt(k);
  return new (packed.wide ? Float64Array : Float32Array)(bytes.buffer);
}

// With `levels`, its numbers are positions among them. NaN is a missing value. Levels that are dates have `times`.
function column({ name, levels, times, ...packed }) {
  const own = numbers(packed.numbers);
  const missingName = levels?.includes("missing") ? "(no value)" : "missing";
  return { name, levels, times, numbers: own, hasGaps: own.includes(NaN), missingName };
}

// Features are what gets a contribution, and inputs what has a value. They differ where inputs are grouped.
function unpack(packed) {
  const rows = numbers(packed.rows);
  const inputs = packed.inputs.map(column);
  return {
    ...packed,
    rows,
    inputs,
    all: range(rows.length),
    base: numbers(packed.base),
    prediction: numbers(packed.prediction),
    source: packed.source && numbers(packed.source),
    match: numbers(packed.match),
    weighted: !!packed.weight,
    weight: packed.weight ? numbers(packed.weight) : new Float32Array(rows.length).fill(1),
    outcome: column(packed.outcome),
    features: packed.features.map((feature) => ({
      name: feature.name,
      contribution: numbers(feature.contribution),
      stderr: feature.stderr && numbers(feature.stderr),
      inChoice: feature.inChoice && numbers(feature.inChoice),
      value: inputs[feature.input],
    })),
  };
}

function format(number) {
  if (!Number.isFinite(number)) return Number.isNaN(number) ? "" : String(number);
  return String(Number(Math.abs(number) >= KEEPS_WHOLE_PART ? number.toFixed(2) : number.toPrecision(DIGITS)));
}

const signed = (number) => (number > 0 ? "+" : "") + format(number);
const withError = (value, error) => signed(value) + (error > 0 ? ` ± ${Number(error.toPrecision(1))}` : "");

function worded(values, number) {
  if (Number.isNaN(number)) return values.missingName ?? "";
  return values.levels ? values.levels[number] : format(number);
}

const cell = (values, row) => worded(values, values.numbers[row]);

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

// From 0 to 1, with no pattern from one row to the next.
const scattered = (row) => (Math.imul(row + 1, 2654435761) >>> 0) / 2 ** 32;

function thinned(rows, most) {
  if (rows.length <= most) return rows;
  const limit = Float64Array.from(rows, scattered).sort()[most];
  return rows.filter((row) => scattered(row) < limit);
}
