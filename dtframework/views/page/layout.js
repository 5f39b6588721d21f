// Where the unfolded boxes go: left to right, a column for each depth, and a line for each end.

const HEIGHT = 66, PITCH = 84, CURVE = 36, ARROW = 20, FOLD_NOTE = 80;
const layout = { shown: [], width: 0, height: 0 };

const ruler = document.createElement("canvas").getContext("2d"), measured = new Map();
function measure(text, font) {
  let width = 0;
  for (const letter of text) {
    if (!measured.has(font + letter)) {
      ruler.font = `${font} system-ui, sans-serif`;
      measured.set(font + letter, ruler.measureText(letter).width);
    }
    width += measured.get(font + letter);
  }
  return width;
}

function wrap(label) {
  const lines = [];
  for (const item of label.split(/(?<=,) /)) {
    if (lines.length === 4 || (lines.length && lines.at(-1).length + item.length < 22)) lines[lines.length - 1] += " " + item;
    else lines.push(item);
  }
  return lines.map((line) => short(line, lines.length > 1 ? 34 : 48));
}

// Beside a tried row a threshold has all its digits, so that it cannot contradict the row's way.
const labelOf = (box) => (box.is_rounded && selection.lit.has(box.up) ? box.test : box.label);

function typeset(box) {
  const [size, ...more] = box.details, figure = short(box.figure, 36);
  box.typesetLabel = labelOf(box);
  box.lines = wrap(box.typesetLabel);
  box.above = [short(box.title, 36), ...(figure ? [figure] : [])];
  box.under = [size, ...(more.length ? [short(more.join(" · "), 56)] : [])];
  box.labelWidth = Math.max(...box.lines.map((line) => measure(line, "13px")), measure(box.aside, "11px"));
  const widths = [measure(box.above[0], "bold 13px"), measure(figure, "13px"), ...box.under.map((line) => measure(line, "11px"))];
  box.width = Math.max(...widths, 70) + 26;
}

function layOut() {
  const shown = boxes.filter((box) => (box.isShown = !box.up || (box.up.isShown && box.up.isOpen)));
  const labels = [], widths = [], lefts = [0];
  let lines = 0;
  for (const box of shown) {
    if (box.typesetLabel !== labelOf(box)) typeset(box);
    labels[box.depth] = Math.max(labels[box.depth] ?? 0, box.labelWidth);
    widths[box.depth] = Math.max(widths[box.depth] ?? 0, box.width);
    if (!box.isOpen) box.y = PITCH * (lines++ + 0.5);
  }
  for (let d = 1; d < widths.length; d++) lefts[d] = lefts[d - 1] + widths[d - 1] + CURVE + labels[d] + ARROW;
  for (const box of [...shown].reverse()) {
    if (box.isOpen) box.y = (box.below[0].y + box.below.at(-1).y) / 2;
    box.x = lefts[box.depth];
    box.leave = box.x + widths[box.depth];
  }
  Object.assign(layout, { shown, width: lefts.at(-1) + widths.at(-1) + FOLD_NOTE, height: PITCH * lines });
}

// The rectangle around some boxes that are shown.
function around(some) {
  const area = { left: Infinity, top: Infinity, right: -Infinity, bottom: -Infinity };
  for (const box of some) {
    area.left = Math.min(area.left, box.x);
    area.right = Math.max(area.right, box.x + box.width + (box.below.length && !box.isOpen ? FOLD_NOTE : 10));
    area.top = Math.min(area.top, box.y - PITCH / 2 - 6);
    area.bottom = Math.max(area.bottom, box.y + PITCH / 2);
  }
  return area;
}

function openTo(depth) {
  for (const box of boxes) box.isOpen = box.depth < depth && box.below.length > 0;
  layOut();
}
