// The panel that describes one node.

function inspect(box) {
  selection.chosen = box;
  const { rate, interval, lift } = figuresOf(box);
  const predicts = `${box.shape === "split" ? "as a leaf it would predict" : "predicts"} ${box.verdict}`;
  const figures = [rate && `${tree.rateName} ${rate}`, interval && `95% interval ${interval}`, lift && `lift ${lift}`];
  const [rows, ...details] = box.details.flatMap((line) => line.split(" · ")).filter((detail) => detail !== rate);
  const facts = new Set([rows, ...figures, ...details, predicts].filter(Boolean));
  const surrogates = (box.tests ?? []).slice(1).map(({ ways }) =>
    ways.map(([words, branch]) => `${words} → node ${box.below[branch].id}`).join(", "));
  byId("node").replaceChildren(
    make("h2", {}, box.id === box.parent ? `Empty branch of node ${box.id}` : `Node ${box.id}: ${box.title}`),
    make("p", {}, ...[...facts].map((fact) => make("span", { class: "fact" }, `${fact} `))),
    ...(box.reason ? [make("p", { class: "muted" }, `Not split further: ${box.reason}.`)] : []),
    classTable(box),
    ...list("Reached when", conditionsOf(box)),
    ...list(`If ${box.title} is missing, the first that applies`, surrogates),
  );
  markChosenLeaf();
  redraw();
}

function list(heading, items) {
  if (!items.length) return [];
  return [make("p", { class: "muted" }, heading), make("ul", {}, ...items.map((item) => make("li", {}, item)))];
}

function classTable(box) {
  const line = (tag, cells) => make("tr", {}, ...cells.slice(0, 1 + tree.classColumns.length).map((cell) => make(tag, {}, cell)));
  const lines = Object.entries(box.classes ?? {}).sort((a, b) => b[1][1] - a[1][1]).map(([at, [rows, share]]) => {
    const name = make("span", {}, tree.colours ? swatch([tree.colours[at]]) : "", tree.classes[at]);
    return line("td", [name, amount(rows, 3), percent(share), percent(box.value[at])]);
  });
  return make("table", {}, ...(lines.length ? [line("th", ["", ...tree.classColumns]), ...lines] : []));
}
