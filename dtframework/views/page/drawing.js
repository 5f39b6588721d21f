// Drawing: only what is in view, and without words when there would be too many to read.

const MOST_DETAILED = 300;
let isDrawPending = false;

function redraw() {
  if (!isDrawPending) requestAnimationFrame(draw);
  isDrawPending = true;
}

function draw() {
  isDrawPending = false;
  const scene = byId("scene"), { lit } = selection, sight = inSight();
  const top = sight.top - PITCH, bottom = sight.bottom + PITCH;
  const across = layout.shown.filter((box) => (box.up?.x ?? 0) < sight.right && box.leave + FOLD_NOTE > sight.left);
  const inView = across.filter((box) => box.y > top && box.y < bottom), near = new Set(inView);
  const passing = across.filter((b) => b.up && Math.max(b.y, b.up.y) > top && Math.min(b.y, b.up.y) < bottom);
  scene.setAttribute("transform", `translate(${camera.x} ${camera.y}) scale(${camera.scale})`);
  if (inView.length > MOST_DETAILED) return scene.replaceChildren(...sketch(passing, inView));
  const isFew = passing.length <= MOST_DETAILED, branches = passing.filter((b) => isFew || near.has(b) || lit.has(b));
  branches.sort((a, b) => lit.has(a) - lit.has(b));
  const focus = document.activeElement.closest(".box")?.dataset.id;
  scene.replaceChildren(...branches.map(drawBranch), ...inView.map(drawBox));
  if (focus) (scene.querySelector(`.box[data-id="${focus}"]`) ?? byId("view")).focus({ preventScroll: true });
}

function sketch(branches, inView) {
  const line = (box) => `M${box.up.leave} ${box.up.y}L${box.x} ${box.y}`, fills = new Map();
  const stroke = (some, kind) =>
    make("path", { d: some.map(line).join(""), class: kind, "vector-effect": "non-scaling-stroke" });
  for (const box of inView) {
    const colour = box.edge ?? box.fill ?? "#fff";
    fills.set(colour, `${fills.get(colour) ?? ""}M${box.x} ${box.y - HEIGHT / 2}h${box.width}v${HEIGHT}H${box.x}z`);
  }
  const blocks = [...fills].map(([fill, d]) => make("path", { d, fill }));
  return [stroke(branches, "branch"), ...blocks, stroke(branches.filter((box) => selection.lit.has(box)), "branch lit")];
}

function drawBranch(box) {
  const { up, y } = box, middle = up.leave + CURVE / 2, end = box.x - ARROW - box.labelWidth, isLit = selection.lit.has(box);
  return make("path", {
    d: `M${up.x + up.width} ${up.y}H${up.leave}C${middle} ${up.y} ${middle} ${y} ${up.leave + CURVE} ${y}H${end}`,
    class: `branch ${box.shape} ${isLit ? "lit" : ""}`,
    "stroke-width": (isLit ? 2.5 : 1.2) + (11 * box.rows) / (root.rows || 1),
  });
}

function drawBox(box) {
  const { width } = box, isEnd = box.shape !== "split", isNode = box.id !== box.parent;
  const group = make("g", {
    class: `box ${box.shape} ${selection.lit.has(box) ? "lit" : ""} ${box === selection.chosen ? "chosen" : ""}`,
    transform: `translate(${box.x} ${box.y})`,
    "data-id": isNode ? box.id : `${box.id}.empty`,
    tabindex: 0,
  });
  const paint = { fill: box.fill ?? "#fff", stroke: box.edge ?? "#56616e" };
  group.box = box;
  group.append(
    make("title", {}, box.condition ?? "all rows"),
    make("rect", { class: "frame", y: -HEIGHT / 2, width, height: HEIGHT, rx: isEnd ? 12 : 0, ...paint }),
    drawInside(box),
  );
  if (isNode) group.append(make("text", { class: "small outside number", x: 2, y: -HEIGHT / 2 - 4 }, `#${box.id}`));
  if (box.up) group.append(...drawLabel(box));
  if (!isEnd) {
    const sign = make("text", { y: 4.5 }, box.isOpen ? "−" : "+"), leaves = counted(box.leaves, "leaf", "leaves");
    group.append(make("g", { class: "toggle", transform: `translate(${width})` }, make("circle", { r: 9 }), sign));
    if (!box.isOpen) group.append(make("text", { class: "small outside folded", x: width + 13, y: 4 }, leaves));
  }
  return group;
}

function drawInside(box) {
  const x = box.width / 2, inner = box.width - 26, group = make("g", { class: "inside", fill: box.ink ?? "#1f2933" });
  let y = -(15 * box.above.length + 13 * box.under.length + 13) / 2 - 2;
  box.above.forEach((line, at) => group.append(make("text", { class: at ? "" : "title", x, y: (y += 15) }, line)));
  for (const [from, to, fill] of box.bar ? [[0, 1, "#fff"], ...box.bar] : [])
    group.append(make("rect", { x: 13 + from * inner, y: y + 5, width: (to - from) * inner, height: 7, fill }));
  y += 11;
  for (const line of box.under) group.append(make("text", { class: "small", x, y: (y += 13) }, line));
  return group;
}

function drawLabel(box) {
  const first = 11.5 - 7 * (box.lines.length + (box.aside ? 1 : 0));
  return [
    make("path", { class: "arrow", d: "M-2 0l-9 -6v12z" }),
    ...box.lines.map((line, at) => make("text", { class: "label", x: -15, y: first + 14 * at }, line)),
    make("text", { class: "label small outside", x: -15, y: first + 14 * box.lines.length }, box.aside),
  ];
}
