// Trying a row: its form, and its answer and steps in the words of views/explanation.py.

function addField(feature) {
  const type = { date: "date", timestamp: "datetime-local" }[feature.kind] ?? "number";
  const field = (feature.field = make(feature.values.length ? "select" : "input", { name: feature.column }));
  if (feature.values.length) {
    field.append(new Option("(missing)", ""));
    feature.values.forEach(([value], code) => field.append(new Option(value, code)));
    field.append(new Option("(unseen)", UNSEEN));
  } else Object.assign(field, { type, step: "any", placeholder: "missing" });
  byId("row").append(make("label", {}, feature.name + (feature.kind === "duration" ? " (seconds)" : ""), field));
}

const isUnseen = ({ field, values }) => values.length > 0 && Number(field.value) === UNSEEN;

function encoded(feature) {
  const { field, kind } = feature;
  if (field.value === "" || (kind === "ordered" && isUnseen(feature))) return NaN;
  if (kind === "date" || kind === "timestamp") return field.valueAsNumber * 1e3;
  return kind === "duration" ? Math.round(field.value * 1e6) : Number(field.value);
}

function typed(feature, { inList }) {
  const { field, kind, values } = feature;
  if (values.length) return isUnseen(feature) ? "(unseen)" : values[field.value][inList ? 1 : 0];
  if (kind === "date" || kind === "timestamp") return field.value.replace("T", " ");
  return Number(field.value) + (kind === "duration" ? " seconds" : "");
}

// The words for a row's step from a node to its `child`. Without one, it stops there.
function stepOf(node, child, row) {
  const feature = features.get(node.tests[0].column), isBlank = feature.field.value === "";
  const way = child ? `takes the branch ${child.test.replace(/^is /, "")}` : "stops here";
  let because = !child ? "no training row here had it, so stops here" : child.test.startsWith("= ") ? "" : child.test;
  if (Number.isNaN(row[feature.column])) {
    because = (isBlank ? "" : "never seen in training, so counts as missing and ") + gapOf(node, child, row, way);
  } else if (isUnseen(feature)) because = `never seen in training, so ${way}`;
  const given = `${feature.name} ${isBlank ? "is missing" : `= ${typed(feature, { inList: true })}`}`;
  const item = make("li", {}, make("span", { class: "muted" }, `node ${node.id} `), make("b", {}, given), because && `: ${because}`);
  item.onclick = () => (goTo(node), inspect(node));
  return item;
}

function gapOf(node, child, row, way) {
  const { test, branch, point } = turnAt(node, row);
  if (!test) return branch === SPREAD ? `${percent(child.share)} ${way}` : way;
  const other = features.get(test.column);
  const [words] = other.values.length ? test.ways.find((way) => way[1] === branch) : test.ways.at(point);
  return `${way}, by the surrogate ${words} (it is ${typed(other, { inList: false })})`;
}

function headlineOf(value) {
  if (!tree.classes.length) return value.map((x, at) => `${tree.outputs[at]} = ${output(x, at)}`).join(", ");
  const at = decide(value), cheapest = value[at] < Math.max(...value) - 1e-9 ? "; the cheapest under the costs" : "";
  return `${tree.target} = ${tree.classes[at]} (${tree.probabilityName} ${percent(value[at])}${cheapest})`;
}

function placeOf(ends, { node, share }) {
  if (ends.length > 1) return `Spread over ${amount(ends.length)} nodes. Its largest part, ${percent(share)}, ends at node ${node.id}`;
  return `${node.tests ? "Stops" : "Ends"} at node ${node.id}`;
}

function showAnswer(words, reached = [], steps = []) {
  selection.lit = new Set(reached);
  byId("result").textContent = words;
  byId("steps").replaceChildren(...steps);
  const asked = new Set([...selection.lit].map((node) => node.tests?.[0].column));
  for (const { field, column } of tree.features) field.parentNode.classList.toggle("asked", asked.has(column));
  layOut();
  redraw();
}

function tryRow() {
  const wrong = tree.features.find(({ field }) => field.validity.badInput);
  if (wrong) return showAnswer(`${wrong.name} is not a valid value yet.`);
  const row = Object.fromEntries(tree.features.map((feature) => [feature.column, encoded(feature)]));
  const { reached, ends, refusing } = follow(row), heaviest = ends && heaviestOf(ends), end = refusing ?? heaviest.node;
  const path = pathTo(end), passed = end.tests && !refusing ? path : path.slice(0, -1);
  const words = refusing
    ? `${end.title} is missing, and this tree needs it.`
    : `${headlineOf(valueOf(ends))}\n${placeOf(ends, heaviest)}`;
  showAnswer(words, reached.keys(), passed.map((node, at) => stepOf(node, path[at + 1], row)));
  goTo(end);
  inspect(end);
}

function clearRow() {
  byId("row").reset();
  showAnswer("No row yet\nFill in any fields below. An empty one is a missing value.");
}

byId("row").oninput = tryRow;
byId("row").onsubmit = (event) => (event.preventDefault(), tryRow());
byId("clear").onclick = () => (clearRow(), goToRoot(), inspect(root));
