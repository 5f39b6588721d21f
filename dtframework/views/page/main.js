// Filling the page. The tree comes last, as it takes the room that is left.

for (const [colours, words] of tree.keys) byId("legend").append(make("span", {}, colours.length ? swatch(colours) : "", words));
byId("notes").textContent = tree.notes.join(" ");
tree.features.forEach(addField);
if (leaves.length) sortLeaves(columns[tree.event === null ? 1 : 2]); // The largest first, or the highest rate.
clearRow();
if (tree.openDepth === null) openWhatFits();
else openTo(tree.openDepth);
goToRoot();
inspect(root);
new ResizeObserver(keepABoxInView).observe(byId("view"));
