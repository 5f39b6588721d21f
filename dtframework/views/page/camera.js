// Which part of the layout is in view. A point of the layout is drawn at `point * scale + (x, y)`.

const READABLE = 0.7, NATURAL = 1.15, CLOSEST = 3, MARGIN = 14;
const camera = { x: 0, y: 0, scale: 1 };
const room = () => byId("view").getBoundingClientRect();
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

function inSight() {
  const { x, y, scale } = camera, { width, height } = room();
  return { left: -x / scale, top: -y / scale, right: (width - x) / scale, bottom: (height - y) / scale };
}

function scaleToFit({ left, top, right, bottom }) {
  const { width, height } = room();
  return Math.max(Math.min(NATURAL, (width - 2 * MARGIN) / (right - left), height / (bottom - top)), 1e-6);
}

// Centre some boxes, as large as they fit but no smaller than `least`.
function frame(some, least = 0) {
  const area = around(some), { width, height } = room();
  camera.scale = Math.max(least, scaleToFit(area));
  camera.x = (width - (area.left + area.right) * camera.scale) / 2;
  camera.y = (height - (area.top + area.bottom) * camera.scale) / 2;
  redraw();
}

// Move no more than it takes to bring some boxes into view. If they do not fit, fill the view with them.
function nudgeTo(some) {
  const { left, top, right, bottom } = around(some), { width, height } = room(), { scale } = camera;
  const between = (value, a, b) => clamp(value, Math.min(a, b), Math.max(a, b));
  camera.x = between(camera.x, MARGIN - left * scale, width - MARGIN - right * scale);
  camera.y = between(camera.y, -top * scale, height - bottom * scale);
  redraw();
}

// Where no box is in view, go to the nearest.
function keepABoxInView() {
  const { left, top, right, bottom } = inSight(), outside = (at, low, high) => Math.max(low - at, at - high, 0);
  const distance = (box) => Math.hypot(outside(box.x + box.width / 2, left, right), outside(box.y, top, bottom));
  const nearest = layout.shown.reduce((best, box) => (distance(box) < distance(best) ? box : best));
  if (distance(nearest) > 0) nudgeTo([nearest]);
  redraw();
}

function pan(x, y) {
  const { width, height } = room(), { scale } = camera, kept = 60; // So much of the layout stays in view.
  camera.x = clamp(camera.x + x, kept - (layout.width - FOLD_NOTE) * scale, width - kept);
  camera.y = clamp(camera.y + y, kept - layout.height * scale, height - kept);
  redraw();
}

function zoom(factor, x = room().width / 2, y = room().height / 2) {
  const farthest = Math.min(scaleToFit(around(layout.shown)) / 2, camera.scale);
  factor = clamp(camera.scale * factor, farthest, CLOSEST) / camera.scale;
  Object.assign(camera, { x: x - (x - camera.x) * factor, y: y - (y - camera.y) * factor, scale: camera.scale * factor });
  keepABoxInView();
}

// Fold or unfold a box, which stays where it is unless its children need the room.
function toggle(box) {
  const { x, y } = box;
  box.isOpen = !box.isOpen && box.below.length > 0;
  layOut();
  camera.x += (x - box.x) * camera.scale;
  camera.y += (y - box.y) * camera.scale;
  if (!box.isOpen) return redraw();
  const family = [box, ...box.below];
  zoom(Math.min(1, Math.max(scaleToFit(around(family)), READABLE / 2) / camera.scale));
  nudgeTo(family);
}

// Unfold the way to a box, and show as much of that way as can be read.
function goTo(box) {
  const path = pathTo(box);
  for (const above of path.slice(0, -1)) above.isOpen = true;
  layOut();
  frame(scaleToFit(around(layout.shown)) < READABLE ? path : layout.shown, READABLE);
  nudgeTo(path.slice(-2));
  nudgeTo([box]);
}

function goToRoot() {
  frame(layout.shown, READABLE);
  nudgeTo([root]);
}

// Unfold the most important nodes for as long as all can be read.
function openWhatFits() {
  openTo(1);
  for (const node of tree.openOrder.slice(1).map((id) => nodes[id])) {
    node.isOpen = true;
    layOut();
    if (scaleToFit(around(layout.shown)) < READABLE) node.isOpen = false;
  }
  layOut();
}
