// The table of leaves, to sort, search and jump from.

const PAGE_OF_LEAVES = 200;
const leaves = boxes.filter((box) => box.shape === "leaf");
const ruleOf = (box) => (box.rule ??= conditionsOf(box).join(" and ") || "all rows");
const figureColumn = (heading, name, at) => ({ heading, text: (box) => figuresOf(box)[name], key: (box) => box.figures[at] });
const columns = [
  { heading: "node", text: (box) => `${box.id}`, key: (box) => box.id, ascends: true },
  { heading: "rows", text: (box) => amount(box.rows, 3), key: (box) => box.rows },
  figureColumn(tree.rateName, "rate", 0),
  figureColumn("95% interval", "interval", 1),
  figureColumn("lift", "lift", 3),
  { heading: "predicts", text: (box) => box.verdict, key: (box) => (tree.classes.length ? box.verdict : box.value[0]) },
  { heading: "rule", text: ruleOf, key: ruleOf },
].filter(({ key }) => leaves.some((box) => key(box) !== null));
const listing = { column: null, ascends: false, count: PAGE_OF_LEAVES };
const isWords = (column) => typeof column.key(leaves[0]) === "string";

function sortLeaves(column) {
  listing.ascends = column === listing.column ? !listing.ascends : column.ascends || isWords(column);
  listing.column = column;
  const compare = isWords(column) ? new Intl.Collator("en", { numeric: true }).compare : (a, b) => a - b;
  leaves.sort((a, b) => {
    const first = column.key(a), second = column.key(b);
    if (first === null || second === null) return (first === null) - (second === null);
    return (listing.ascends ? 1 : -1) * compare(first, second);
  });
  for (const other of columns) other.cell.removeAttribute("aria-sort");
  column.cell.setAttribute("aria-sort", listing.ascends ? "ascending" : "descending");
  listLeaves();
}

// A leaf is found if its number, prediction and rule between them hold every word of the search.
function listLeaves(count = PAGE_OF_LEAVES) {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const textOf = (box) => (box.searched ??= `#${box.id} ${box.verdict} ${ruleOf(box)}`.toLowerCase());
  const found = leaves.filter((box) => words.every((word) => textOf(box).includes(word)));
  listing.count = count;
  byId("leaf-count").textContent = `(${words.length ? `${amount(found.length)} of ` : ""}${amount(leaves.length)})`;
  byId("more").hidden = found.length <= count;
  byId("leaves").querySelector("tbody").replaceChildren(...found.slice(0, count).map(leafLine));
  markChosenLeaf();
}

function leafLine(box) {
  const cells = columns.map((column) => make("td", { class: isWords(column) ? "words" : "" }, make("div", {}, column.text(box))));
  const line = make("tr", { tabindex: 0 }, ...cells);
  line.box = box;
  line.onclick = () => (goTo(box), inspect(box));
  line.onkeydown = (event) => void (event.key === "Enter" && line.click());
  return line;
}

function markChosenLeaf() {
  for (const line of byId("leaves").querySelector("tbody").rows) line.classList.toggle("chosen", line.box === selection.chosen);
}

for (const column of columns) {
  column.cell = make("th", { class: isWords(column) ? "words" : "" }, make("button", {}, column.heading));
  column.cell.onclick = () => sortLeaves(column);
  byId("leaves").querySelector("thead tr").append(column.cell);
}
byId("search").oninput = () => listLeaves();
byId("more").onclick = () => listLeaves(listing.count + PAGE_OF_LEAVES);
