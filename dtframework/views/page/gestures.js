// The mouse, fingers, keys and buttons that move the tree.

const KEY_STEP = 60, ZOOM_STEP = 1.4;
const pointers = new Map();
let press = null; // The event that began a gesture, for as long as it could still be a click.

// The middle of the pointers in the view, and their distance apart.
function grip() {
  const [a, b = a] = pointers.values(), { left, top } = room();
  const apart = Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
  return { x: (a.clientX + b.clientX) / 2 - left, y: (a.clientY + b.clientY) / 2 - top, apart };
}

byId("view").onpointerdown = (event) => {
  if (event.button) return;
  if (event.isPrimary) pointers.clear();
  pointers.set(event.pointerId, event);
  press = pointers.size === 1 ? event : null;
  byId("view").setPointerCapture(event.pointerId); // The element under a finger is replaced at each drawing.
};

byId("view").onpointermove = (event) => {
  if (!pointers.has(event.pointerId)) return;
  if (press && Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) <= 4) return;
  press = null;
  const before = grip();
  pointers.set(event.pointerId, event);
  const now = grip();
  pan(now.x - before.x, now.y - before.y);
  if (before.apart && now.apart) zoom(now.apart / before.apart, now.x, now.y);
};

byId("view").onpointerup = byId("view").onpointercancel = (event) => {
  const target = event.type === "pointerup" ? press?.target : null, box = target?.closest(".box")?.box;
  pointers.delete(event.pointerId);
  press = null;
  if (box) (target.closest(".toggle") ? toggle : inspect)(box);
};

byId("view").addEventListener("wheel", (event) => {
  const { left, top } = room(), pixels = event.deltaY * (event.deltaMode ? 33 : 1);
  event.preventDefault();
  // A pinch on a touchpad comes as small turns of the wheel, with the control key.
  const turn = event.ctrlKey ? clamp(pixels / 100, -0.3, 0.3) : pixels / 500;
  zoom(Math.exp(-turn), event.clientX - left, event.clientY - top);
}, { passive: false });

onkeydown = (event) => {
  const isElsewhere = event.target.closest("input, select, #leaf-list");
  if (isElsewhere || event.ctrlKey || event.metaKey || event.altKey) return;
  const box = event.target.closest(".box")?.box;
  const action = {
    ArrowLeft: () => pan(KEY_STEP, 0),
    ArrowRight: () => pan(-KEY_STEP, 0),
    ArrowUp: () => pan(0, KEY_STEP),
    ArrowDown: () => pan(0, -KEY_STEP),
    Home: () => byId("root").click(),
    "+": () => zoom(ZOOM_STEP),
    "-": () => zoom(1 / ZOOM_STEP),
    ...(box && { Enter: () => inspect(box), " ": () => toggle(box) }),
  }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
};

byId("root").onclick = () => (goToRoot(), inspect(root));
byId("fit").onclick = () => frame(layout.shown);
byId("unfold").onclick = () => (openTo(Infinity), frame(layout.shown));
byId("fold").onclick = () => (openTo(1), goToRoot());
byId("zoom-in").onclick = () => zoom(ZOOM_STEP);
byId("zoom-out").onclick = () => zoom(1 / ZOOM_STEP);
