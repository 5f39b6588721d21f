// How numbers are written. This mirrors views/words.py and `Outline.number`.

const formats = new Map();
function fixed(value, decimals) {
  decimals = Math.min(decimals, 20);
  if (!formats.has(decimals))
    formats.set(decimals, new Intl.NumberFormat("en", { maximumFractionDigits: decimals, roundingMode: "halfEven" }));
  return formats.get(decimals).format(value.toFixed(40)); // The exact digits, so that ties round as in Python.
}

function amount(value, digits = 4) {
  const size = Math.abs(value);
  if (!size) return "0";
  if (size >= 1e-4 && size < 1e15) return fixed(value, Math.max(digits - 1 - Math.floor(Math.log10(size)), 0));
  return value.toExponential(digits - 1).replace(/\.?0*e([+-])(\d+)/, (_, sign, power) => `e${sign}${power.padStart(2, "0")}`);
}

function percent(share) {
  if (share > 1e-12 && share < 0.0005) return "<0.1%";
  if (share >= 0.9995 && share < 1 - 1e-12) return ">99.9%";
  return `${fixed(100 * share, share >= 0.1 && share <= 0.99 ? 0 : 1)}%`;
}

function output(value, at = 0) {
  const span = tree.spans[at], size = Math.abs(value);
  return amount(value, Math.min(4 + (span > 0 && span < size ? Math.floor(Math.log10(size / span)) : 0), 15));
}

// A box's rate or mean, its interval and its lift; each empty if it has none.
function figuresOf(box) {
  const [rate, low, high, lift] = box.figures ?? [], write = tree.classes.length ? percent : output;
  return {
    rate: rate == null ? "" : write(rate),
    interval: low == null ? "" : `${write(low)} to ${write(high)}`,
    lift: lift == null ? "" : amount(lift, 3),
  };
}

const counted = (count, one, many) => `${amount(count, 3)} ${count === 1 ? one : many}`;
const short = (text, most) => ([...text].length > most ? [...text].slice(0, most - 1).join("") + "…" : text);
