"use strict";
// Users' text only ever enters the page as text nodes.
const byId = (id) => document.getElementById(id);
const tree = JSON.parse(byId("tree").textContent);
const STOP = -1, SPREAD = -2, REFUSE = -3, UNSEEN = -1;
const HEIGHT = 54, PITCH = 66, CURVE = 44, MOST_DETAILED = 350, LEAST_SCALE = 0.7;
const OTHER = "#B4B9C0";

// Boxes come depth first. One whose id is its parent's is an empty branch.
const boxes = tree.boxes, nodes = [], root = boxes[0];
for (const box of boxes) {
  box.up = nodes[box.parent];
  box.depth = box.up ? box.up.depth + 1 : 0;
  box.below = [];
  box.up?.below.push(box);
  if (box.id !== box.parent) nodes[box.id] = box;
}
const view = { x: 0, y: 0, scale: 1 };
let shown = [], extent, chosen = root, lit = new Set(), isPending = false;

function make(tag, attributes = {}, ...children) {
  const isSvg = ["g", "path", "rect", "circle", "text", "title"].includes(tag);
  const element = isSvg ? document.createElementNS(byId("view").namespaceURI, tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}
const short = (text, most) => ([...text].length > most ? [...text].slice(0, most - 1).join("") + "…" : text);
const number = (x, digits = 2) => x.toLocaleString("en", { maximumFractionDigits: digits });
const percent = (share) => number(100 * share, 1) + "%";
const swatch = (at) => make("span", { class: "swatch", style: `background:${tree.colours[at] ?? OTHER}` });

// Layout: left to right, one line for each visible end, and a column for each depth.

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
    if (lines.length === 3 || (lines.length && lines.at(-1).length + item.length < 22)) lines[lines.length - 1] += " " + item;
    else lines.push(item);
  }
  return lines.map((line) => short(line, lines.length > 1 ? 26 : 48));
}

function layOut() {
  shown = boxes.filter((box) => (box.isShown = !box.up || (box.up.isShown && box.up.isOpen)));
  const labels = [], widths = [], lefts = [0];
  let lines = 0;
  for (const box of shown) {
    box.lines ??= wrap(box.label);
    box.labelWidth ??= Math.max(...box.lines.map((line) => measure(line, "13px")), measure(box.aside, "11px"));
    box.width ??= Math.max(measure(short(box.title, 36), "bold 13px"), measure(box.detail, "11px"), 80) + 30;
    labels[box.depth] = Math.max(labels[box.depth] ?? 0, box.labelWidth);
    widths[box.depth] = Math.max(widths[box.depth] ?? 0, box.width);
    if (!box.isOpen) box.y = PITCH * lines++;
  }
  for (let d = 1; d < widths.length; d++) lefts[d] = lefts[d - 1] + widths[d - 1] + CURVE + labels[d] + 22;
  for (const box of [...shown].reverse()) {
    if (box.isOpen) box.y = (box.below[0].y + box.below.at(-1).y) / 2;
    box.x = lefts[box.depth];
    box.leave = box.x + widths[box.depth];
  }
  extent = { width: lefts.at(-1) + widths.at(-1) + 70, height: PITCH * lines };
  redraw();
}

// Drawing: only what is in view, and without words when there would be too many to read.

function redraw() {
  if (!isPending) requestAnimationFrame(draw);
  isPending = true;
}

function draw() {
  isPending = false;
  const { width, height } = byId("view").getBoundingClientRect(), scene = byId("scene");
  const left = -view.x / view.scale, right = left + width / view.scale;
  const top = -view.y / view.scale - HEIGHT, bottom = top + height / view.scale + 2 * HEIGHT;
  const across = shown.filter((box) => (box.up?.x ?? 0) < right && box.leave + 70 > left);
  const inView = across.filter((box) => box.y > top && box.y < bottom), near = new Set(inView);
  const passing = across.filter((b) => b.up && Math.max(b.y, b.up.y) > top && Math.min(b.y, b.up.y) < bottom);
  scene.setAttribute("transform", `translate(${view.x} ${view.y}) scale(${view.scale})`);
  if (inView.length > MOST_DETAILED) return scene.replaceChildren(...sketch(passing, inView));
  const isFew = passing.length <= MOST_DETAILED, branches = passing.filter((b) => isFew || near.has(b) || lit.has(b));
  branches.sort((a, b) => lit.has(a) - lit.has(b));
  const focus = document.activeElement.closest(".box")?.dataset.id;
  scene.replaceChildren(...branches.map(drawBranch), ...inView.map(drawBox));
  if (focus) scene.querySelector(`.box[data-id="${focus}"]`)?.focus({ preventScroll: true });
}

function sketch(branches, inView) {
  const line = (box) => `M${box.up.leave} ${box.up.y}L${box.x} ${box.y}`, fills = new Map();
  const stroke = (some, kind) =>
    make("path", { d: some.map(line).join(""), class: kind, "vector-effect": "non-scaling-stroke" });
  for (const box of inView) {
    const colour = box.shape === "split" ? "#dde2e8" : box.colour;
    fills.set(colour, `${fills.get(colour) ?? ""}M${box.x} ${box.y - HEIGHT / 2}h${box.width}v${HEIGHT}H${box.x}z`);
  }
  const blocks = [...fills].map(([fill, d]) => make("path", { d, fill }));
  return [stroke(branches, "branch"), ...blocks, stroke(branches.filter((box) => lit.has(box)), "branch lit")];
}

function drawBranch(box) {
  const { up, y } = box, middle = up.leave + CURVE / 2, end = box.x - 22 - box.labelWidth;
  return make("path", {
    d: `M${up.x + up.width} ${up.y}H${up.leave}C${middle} ${up.y} ${middle} ${y} ${up.leave + CURVE} ${y}H${end}`,
    class: `branch ${box.shape} ${lit.has(box) ? "lit" : ""}`,
    "stroke-width": (lit.has(box) ? 2.5 : 1.2) + (11 * box.rows) / (root.rows || 1),
  });
}

function drawBox(box) {
  const { width } = box, inner = width - 24, isEnd = box.shape !== "split";
  const group = make("g", {
    class: `box ${box.shape} ${lit.has(box) ? "lit" : ""} ${box === chosen ? "chosen" : ""}`,
    transform: `translate(${box.x} ${box.y})`,
    "data-id": box.id === box.parent ? `${box.id}.empty` : box.id,
    tabindex: 0,
  });
  const style = box.shape === "leaf" ? `stroke:${box.colour};fill:color-mix(in srgb,${box.colour} 20%,white)` : "";
  group.box = box;
  group.append(
    make("title", {}, box.condition ?? "all rows"),
    make("rect", { class: "frame", y: -HEIGHT / 2, width, height: HEIGHT, rx: isEnd ? 12 : 0, style }),
    make("text", { class: "title", x: width / 2, y: -10 }, short(box.title, 36)),
    make("text", { class: "small", x: width / 2, y: 20 }, box.detail),
  );
  for (const [from, to, fill] of box.rows ? [[0, 1, isEnd ? "#fff" : "#e6e9ed"], ...box.bar] : [])
    group.append(make("rect", { x: 12 + from * inner, y: -3, width: (to - from) * inner, height: 9, fill }));
  const first = 11.5 - 7 * (box.lines.length + (box.aside ? 1 : 0));
  if (box.up)
    group.append(
      make("path", { class: "arrow", d: "M-2 0l-9 -6v12z" }),
      ...box.lines.map((line, at) => make("text", { class: "label", x: -16, y: first + 14 * at }, line)),
      make("text", { class: "label small", x: -16, y: first + 14 * box.lines.length }, box.aside),
    );
  if (!isEnd) {
    const sign = make("text", { y: 4.5 }, box.isOpen ? "−" : "+");
    group.append(make("g", { class: "toggle", transform: `translate(${width})` }, make("circle", { r: 9 }), sign));
    const leaves = `${number(box.leaves)} leaves`;
    if (!box.isOpen) group.append(make("text", { class: "small", x: width + 14, y: 4, style: "text-anchor:start" }, leaves));
  }
  return group;
}

// Folding, zooming and panning.

function frame(left, top, width, height, least = 0) {
  const room = byId("view").getBoundingClientRect();
  view.scale = Math.max(least, Math.min(1.2, (room.width - 40) / width, (room.height - 30) / height));
  view.x = Math.max(20, (room.width - width * view.scale) / 2) - left * view.scale;
  view.y = (room.height - height * view.scale) / 2 - top * view.scale;
  redraw();
}
const fit = () => frame(0, -PITCH / 2, extent.width, extent.height);

function zoom(factor, x = byId("view").clientWidth / 2, y = byId("view").clientHeight / 2) {
  factor = Math.min(Math.max(view.scale * factor, 1e-4), 4) / view.scale;
  Object.assign(view, { x: x - (x - view.x) * factor, y: y - (y - view.y) * factor, scale: view.scale * factor });
  redraw();
}

function refold(anchor, change) {
  const { x, y } = anchor;
  change();
  layOut();
  view.x += (x - anchor.x) * view.scale;
  view.y += (y - anchor.y) * view.scale;
}
const toggle = (box) => refold(box, () => (box.isOpen = !box.isOpen && box.below.length > 0));

function openTo(depth) {
  for (const box of boxes) box.isOpen = box.depth < depth && box.below.length > 0;
}

function openWhatFits() {
  const room = byId("view").getBoundingClientRect();
  let depth = 2;
  for (; depth < 8; depth++) {
    openTo(depth);
    layOut();
    if (extent.width * LEAST_SCALE > room.width || extent.height * LEAST_SCALE > room.height) break;
  }
  openTo(depth - 1);
}

let drag = null;
byId("view").onpointerdown = (event) => {
  drag = { x: event.clientX - view.x, y: event.clientY - view.y, from: event, hasMoved: false };
};
onpointermove = (event) => {
  if (!drag) return;
  drag.hasMoved ||= Math.hypot(event.clientX - drag.from.clientX, event.clientY - drag.from.clientY) > 3;
  if (!drag.hasMoved) return;
  Object.assign(view, { x: event.clientX - drag.x, y: event.clientY - drag.y });
  redraw();
};
onpointerup = () => {
  const target = drag && !drag.hasMoved ? drag.from.target : null, box = target?.closest(".box")?.box;
  drag = null;
  if (box) (target.closest(".toggle") ? toggle : inspect)(box);
};
byId("view").onkeydown = (event) => {
  const box = event.target.closest(".box")?.box;
  if (box && event.key === "Enter") inspect(box);
  if (box && event.key === " ") toggle(box);
};
byId("view").addEventListener("wheel", (event) => {
  const { left, top } = byId("view").getBoundingClientRect();
  event.preventDefault();
  zoom(Math.exp(-event.deltaY / (event.deltaMode ? 15 : 500)), event.clientX - left, event.clientY - top);
}, { passive: false });
byId("unfold").onclick = () => refold(root, () => openTo(Infinity));
byId("fold").onclick = () => (openTo(1), layOut(), fit());
byId("fit").onclick = fit;
byId("zoom-in").onclick = () => zoom(1.4);
byId("zoom-out").onclick = () => zoom(1 / 1.4);
onresize = redraw;

// Inspecting a node.

function inspect(box) {
  chosen = box;
  const path = [], rule = new Map();
  for (let at = box; at.up; at = at.up) path.push(at);
  for (const at of path.reverse()) rule.set(at.up.tests[0].column, at.condition); // Each includes those above it.
  const list = (heading, items) =>
    items.length ? [make("p", {}, heading), make("ul", {}, ...items.map((item) => make("li", {}, item)))] : [];
  const line = (tag, cells) => make("tr", {}, ...cells.slice(0, 1 + tree.columns.length).map((cell) => make(tag, {}, cell)));
  const classes = Object.entries(box.classes ?? {}).sort((a, b) => b[1][1] - a[1][1]).map(([at, [rows, share]]) =>
    line("td", [make("span", {}, swatch(at), tree.classes[at]), number(rows), percent(share), percent(box.value[at])]));
  byId("node").replaceChildren(
    make("h2", {}, box.id === box.parent ? `Empty branch of node ${box.id}` : `Node ${box.id}: ${box.title}`),
    make("p", {}, box.detail + (box.shape === "split" && !box.detail.includes("predicts") ? ` · predicts ${box.verdict}` : "")),
    make("table", {}, ...(classes.length ? [line("th", ["", ...tree.columns]), ...classes] : [])),
    ...list("Reached when", [...rule.values()]),
    ...list(`If ${box.title} is missing, the first that applies`, box.surrogates ?? []),
    ...(box.reason ? [make("p", {}, `Not split further: ${box.reason}`)] : []),
  );
  redraw();
}

// Trying a row. `branchOf` and `follow` mirror dtframework/nodes/routing.py.

function branchOf(node, row) {
  for (const [at, test] of node.tests.entries()) {
    const value = row[test.column];
    if (Number.isNaN(value)) continue;
    const found = test.points.findIndex((point) => (test.by_category ? value === point : value <= Number(point)));
    const branch = found < 0 ? test.otherwise : test.branches[found];
    if (branch >= 0 || at === 0) return branch;
  }
  return node.missing;
}

function follow(row) {
  const reached = [[root, 1]], ends = [];
  for (const [node, weight] of reached) {
    const branch = node.tests ? branchOf(node, row) : STOP;
    lit.add(node);
    if (branch === REFUSE) return `${node.title} is missing, and this tree needs it.`;
    if (branch >= 0) reached.push([node.below[branch], weight]);
    else if (branch === SPREAD) node.below.forEach((child) => child.share && reached.push([child, weight * child.share]));
    else ends.push([node, weight]);
  }
  return ends;
}

function verdict(ends) {
  const mixed = root.value.map((_, at) => ends.reduce((sum, [node, weight]) => sum + weight * node.value[at], 0));
  if (!tree.classes.length)
    return mixed.map((x, at) => `${tree.outputs[at]} = ${Number(x.toPrecision(12))}`).join(", ");
  const merit = mixed.map((p, at) => (tree.costs ? -mixed.reduce((sum, q, a) => sum + q * tree.costs[a][at], 0) : p));
  const best = Math.max(...merit), at = merit.findIndex((m) => m >= best - 1e-12 * Math.abs(best));
  return `${tree.target} = ${tree.classes[at]} (${percent(mixed[at])})`;
}

function encode(field, kind) {
  if (field.value === "") return NaN;
  if (kind === "date" || kind === "timestamp") return field.valueAsNumber * 1e3;
  if (kind === "ordered" && Number(field.value) === UNSEEN) return NaN;
  return kind === "duration" ? Math.round(field.value * 1e6) : Number(field.value);
}

function tryRow() {
  const fields = [...byId("row").elements], wrong = fields.find((field) => field.validity.badInput);
  const row = Object.fromEntries(fields.map((f) => [f.name, encode(f, tree.features[f.name].kind)]));
  lit = new Set();
  const ends = wrong ? `${tree.features[wrong.name].name} is not a valid value yet.` : follow(row);
  if (typeof ends === "string") return (byId("result").textContent = ends), redraw();
  const [heaviest] = ends.reduce((most, end) => (end[1] > most[1] * (1 + 1e-12) ? end : most));
  const where = ends.length > 1 ? `Spread over ${ends.length} nodes, mostly node` : heaviest.tests ? "Stops at node" : "Node";
  byId("result").textContent = `${verdict(ends)}\n${where} ${heaviest.id}`;
  for (let at = heaviest.up; at; at = at.up) at.isOpen = true;
  layOut();
  let top = heaviest.y, bottom = top;
  for (let at = heaviest; at; at = at.up) [top, bottom] = [Math.min(top, at.y), Math.max(bottom, at.y)];
  frame(0, top - PITCH, heaviest.leave + 70, bottom - top + 2 * PITCH, LEAST_SCALE);
  // A long path cannot be read whole, so its end is kept in view.
  const room = byId("view").getBoundingClientRect(), y = heaviest.y * view.scale;
  view.x = Math.min(view.x, room.width - (heaviest.leave + 40) * view.scale);
  view.y = Math.min(Math.max(view.y, PITCH - y), room.height - PITCH - y);
}

for (const [name, feature] of Object.entries(tree.features)) {
  const type = { date: "date", timestamp: "datetime-local" }[feature.kind] ?? "number";
  const field = make(feature.values.length ? "select" : "input", { name });
  if (feature.values.length) {
    field.append(new Option("(missing)", ""));
    feature.values.forEach((value, code) => field.append(new Option(value, code)));
    field.append(new Option("(unseen)", UNSEEN));
  } else Object.assign(field, { type, step: "any", placeholder: "missing" });
  byId("row").append(make("label", {}, feature.name + (feature.kind === "duration" ? " (seconds)" : ""), field));
}
byId("row").oninput = tryRow;
byId("row").onsubmit = (event) => (event.preventDefault(), tryRow());
byId("result").textContent = "Enter values to see their path.";
for (const at of Object.keys(tree.colours)) byId("legend").append(make("span", {}, swatch(at), tree.classes[at]));
if (tree.scale) byId("legend").append(`Bars place ${tree.outputs[0]} between ${tree.scale[0]} and ${tree.scale[1]}; darker is higher.`);
if (boxes.some((box) => box.aside.includes("*"))) byId("legend").append(make("span", {}, tree.starred));
for (const note of tree.notes) byId("legend").append(make("span", {}, note));
if (tree.openDepth === null) openWhatFits();
else openTo(tree.openDepth);
layOut();
frame(0, -PITCH / 2, extent.width, extent.height, LEAST_SCALE);
inspect(root);
