// The tree's data, what the user has selected, and the making of elements.

const byId = (id) => document.getElementById(id);
const tree = JSON.parse(byId("tree").textContent);

// Boxes come depth first. One whose id is its parent's is an empty branch.
const fields = Object.entries(tree.boxes);
const boxes = tree.boxes.id.map((_, at) => Object.fromEntries(fields.map(([name, column]) => [name, column[at]])));
const nodes = [], root = boxes[0];
for (const box of boxes) {
  box.up = nodes[box.parent];
  box.depth = box.up ? box.up.depth + 1 : 0;
  box.below = [];
  box.up?.below.push(box);
  if (box.id !== box.parent) nodes[box.id] = box;
}
const features = new Map(tree.features.map((feature) => [feature.column, feature]));

// The box that the panel describes, and those that the tried row reaches.
const selection = { chosen: root, lit: new Set() };

function pathTo(box) {
  const path = [];
  for (let at = box; at; at = at.up) path.push(at);
  return path.reverse();
}

// One condition for each feature on the way. A later one includes those above it.
function conditionsOf(box) {
  return [...new Map(pathTo(box).slice(1).map((at) => [at.up.tests[0].column, at.condition])).values()];
}

// Users' text only ever enters the page through this, as text nodes.
function make(tag, attributes = {}, ...children) {
  const isSvg = ["g", "path", "rect", "circle", "text", "title"].includes(tag);
  const element = isSvg ? document.createElementNS(byId("view").namespaceURI, tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function swatch(colours) {
  if (colours.length === 1) return make("span", { class: "swatch", style: `background:${colours[0]}` });
  return make("span", { class: "swatch scale", style: `background:linear-gradient(to right,${colours})` });
}
