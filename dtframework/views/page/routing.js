// Where a row of encoded values goes, and what is predicted. This mirrors nodes/routing.py.

const STOP = -1, SPREAD = -2, REFUSE = -3, UNSEEN = -1, TIE = 1e-12;

// The branch that a row takes from an inner node; with the test that placed it, if any, and the position of its point.
function turnAt(node, row) {
  for (const test of node.tests) {
    const value = row[test.column];
    if (Number.isNaN(value)) continue;
    const point = test.points.findIndex((point) => (test.by_category ? value === point : value <= Number(point)));
    const branch = point < 0 ? test.otherwise : test.branches[point];
    if (branch >= 0 || test === node.tests[0]) return { branch, test, point };
  }
  return { branch: node.missing };
}

// The nodes that a row reaches, and those where it ends with their shares of it; or the node that refuses it.
function follow(row) {
  const reached = new Map([[root, 1]]), ends = [];
  for (const [node, share] of reached) {
    const branch = node.tests ? turnAt(node, row).branch : STOP;
    if (branch === REFUSE) return { reached, refusing: node };
    if (branch >= 0) reached.set(node.below[branch], share);
    else if (branch === SPREAD) node.below.forEach((child) => child.share && reached.set(child, share * child.share));
    else ends.push({ node, share });
  }
  return { reached, ends };
}

const heaviestOf = (ends) => ends.reduce((most, end) => (end.share > most.share * (1 + TIE) ? end : most));
const valueOf = (ends) => root.value.map((_, at) => ends.reduce((sum, { node, share }) => sum + share * node.value[at], 0));

// The position of the likeliest class, or of the cheapest under costs.
function decide(chances) {
  const merit = chances.map((p, at) => (tree.costs ? -chances.reduce((sum, q, a) => sum + q * tree.costs[a][at], 0) : p));
  const best = Math.max(...merit);
  return merit.findIndex((m) => m >= best - TIE * Math.abs(best));
}
