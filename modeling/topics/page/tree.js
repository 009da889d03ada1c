"use strict";
// The groups and their sub-groups, with how many documents of each pass the other filters.

// A click chooses this one alone, or lets go of it. With Shift, Ctrl or Command it is added to the choice.
function chooseGroup(level, id, event) {
  const adding = event.shiftKey || event.ctrlKey || event.metaKey;
  const wasAlone = view[level].includes(id) && view.group.length + view.sub.length === 1;
  if (adding) change({ [level]: toggled(view[level], id) });
  else change({ group: [], sub: [], rising: "", [level]: wasAlone ? [] : [id] });
}

class Tree {
  // `onEdit` is told the level and the group or sub-group whose pencil was pressed.
  constructor(list, { onEdit }) {
    Object.assign(this, { list, onEdit, expanded: new Set() });
    byId("outliers").hidden = !outliers.size;
    byId("outliers").addEventListener("click", () => change({ outliers: view.outliers ? "" : "only" }));
    byId("changes").hidden = !data.changes.length;
    byId("changes").querySelector("summary").append(`${counted(data.changes.length, "change")} since the last run`);
    byId("changes").querySelector("ul").append(...data.changes.map((line) => element("li", "", line)));
  }

  build() {
    Object.assign(this, { entries: [], branches: new Map(), builtFrom: groups });
    this.list.replaceChildren(...groups.largestFirst.map((group) => this.branch(group)));
  }

  entry(level, part) {
    const { id, name, size, example, summary = [] } = part;
    const title = element("span", "name", element("span", "id", `${id} `), isolated(name));
    const node = button(level, `${level} ${id}`, (event) => chooseGroup(level, id, event), title, element("span", "size"), element("span", "bar"));
    const lines = summary.length ? summary.map((line) => ["example sentence", line]) : example ? [["example", example]] : [];
    node.append(...lines.map(([kind, line]) => Object.assign(element("span", kind, line), { dir: "auto" })));
    node.title = "Click to show this group alone. Hold Shift to add it.";
    this.entries.push({ level, id, size, node });
    const pencil = button("pencil", `edit ${level} ${id}`, () => this.onEdit(level, part), "✎");
    pencil.title = level === "group" ? "Rename or merge" : "Rename";
    pencil.ariaLabel = `${pencil.title} ${name}`;
    return element("div", "entry", node, pencil);
  }

  branch(group) {
    const children = element("ul", "subs", ...group.subgroups.map((sub) => element("li", "", this.entry("sub", sub))));
    const toggle = button("toggle", `toggle ${group.id}`, () => expand(children.hidden), "▸");
    const expand = (open) => {
      children.hidden = !open;
      this.expanded[open ? "add" : "delete"](group.id);
      toggle.setAttribute("aria-expanded", open);
    };
    toggle.setAttribute("aria-label", `Sub-groups of ${group.name}`);
    toggle.disabled = group.subgroups.length < 2;
    expand(this.expanded.has(group.id) && !toggle.disabled);
    this.branches.set(group, expand);
    return coloured(element("li", "branch", toggle, this.entry("group", group), children), group.id);
  }

  show(rows) {
    if (this.builtFrom !== groups) this.build();
    const counts = { group: tally(rows.map((row) => groups.of(row).id)), sub: tally(rows.map((row) => data.sub[row])) };
    const largest = Math.max(1, ...counts.group.values());
    for (const { level, id, size, node } of this.entries) {
      const count = counts[level].get(id) ?? 0;
      node.querySelector(".size").textContent = rows.length < allRows.length ? `${number(count)} of ${number(size)}` : number(size);
      node.style.setProperty("--share", `${(100 * count) / largest}%`);
      node.classList.toggle("empty", !count);
      node.setAttribute("aria-pressed", view[level].includes(id));
    }
    for (const [{ id, subgroups }, expand] of this.branches) {
      const chosen = view.group.includes(id) || subgroups.some((sub) => view.sub.includes(sub.id));
      if (chosen && subgroups.length > 1) expand(true);
    }
    byId("outliers").textContent = `Fit no group well: ${number(rows.filter((row) => outliers.has(row)).length)}`;
    byId("outliers").setAttribute("aria-pressed", Boolean(view.outliers));
  }
}
