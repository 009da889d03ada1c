"use strict";
// What the chosen documents hold: their commonest tags, and the values of one of the user's columns.

const TOP_TAGS = 8;
const TOP_VALUES = 8;

// A tag is added to those already chosen, so that the count on its chip is the count that it gives.
function tagChip(tag, ...extras) {
  const name = data.tagNames[tag];
  const add = () => change({ tag: [...new Set([...view.tag, name])] });
  return button("chip", `tag ${name}`, add, isolated(name), ...extras);
}

function showTopTags(rows) {
  const counts = commonest(tally(rows.flatMap((row) => data.tags[row])));
  const top = counts.filter(([tag]) => !view.tag.includes(data.tagNames[tag])).slice(0, TOP_TAGS);
  byId("top-tags").replaceChildren(...top.map(([tag, count]) => tagChip(tag, element("span", "size", ` ${number(count)}`))));
}

function showBreakdown(rows, limit = TOP_VALUES) {
  const column = data.columns.find(({ name }) => name === view.by) ?? data.columns[0];
  if (!column) return;
  const counts = commonest(tally(rows.map((row) => column.codes[row])));
  const values = counts.slice(0, limit).map(([code, count]) => {
    const where = whereOf(column, code);
    const size = element("span", "size", `${number(count)} · ${percent(count / rows.length)}`);
    const choose = () => change({ where: toggled(view.where, where) });
    const node = button("value", `value ${where}`, choose, isolated(shownValue(column.values[code]), "name"), size, element("span", "bar"));
    node.style.setProperty("--share", `${(100 * count) / rows.length}%`);
    node.setAttribute("aria-pressed", view.where.includes(where));
    return node;
  });
  const showAll = () => {
    showBreakdown(rows, Infinity);
    byId("values").children[limit].focus();
  };
  if (counts.length > limit) values.push(button("value", "all values", showAll, `${number(counts.length - limit)} more…`));
  byId("column").value = column.name;
  byId("values").replaceChildren(...values);
}
