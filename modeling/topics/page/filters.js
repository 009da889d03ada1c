"use strict";
// The view as a list of filters. Each has a `kind`, a `label`, a `test` of a row, and the change that removes it.

const foldedTags = data.tagNames.map(fold);
const risingByName = new Map(data.rising.map((entry) => [entry.name, { ...entry, rows: new Set(entry.rows) }]));
const whereOf = (column, code) => `${column.name}=${column.values[code]}`;

function activeFilters(query) {
  const search = { kind: "search", label: `search: ${view.q.trim()}`, test: (row) => query.matches(row), removal: { q: "" } };
  const unfitting = { kind: "outliers", label: "fits no group", test: (row) => outliers.has(row), removal: { outliers: "" } };
  return [
    query.terms.length && search,
    view.tagged.trim() && typedTagFilter(),
    ...view.tag.map(tagFilter),
    (view.group.length || view.sub.length) && groupFilter(),
    view.rising && risingFilter(),
    data.days && (view.from || view.to) && dateFilter(),
    ...view.where.map(columnFilter),
    view.outliers && unfitting,
  ].filter(Boolean);
}

// A tag typed in full stands for itself, and part of one for all the tags that contain it.
function typedTagFilter() {
  const typed = fold(view.tagged.trim());
  const exact = foldedTags.includes(typed);
  const wanted = foldedTags.map((tag) => (exact ? tag === typed : tag.includes(typed)));
  const test = (row) => data.tags[row].some((tag) => wanted[tag]);
  return { kind: "tag", label: `tag: ${view.tagged.trim()}`, test, removal: { tagged: "" } };
}

function tagFilter(name) {
  const tag = data.tagNames.indexOf(name);
  const test = (row) => data.tags[row].includes(tag);
  return { kind: "tag", label: `tag: ${name}`, test, removal: { tag: toggled(view.tag, name) } };
}

function groupFilter() {
  const chosen = [...view.group.map((id) => groups.group.get(id)), ...view.sub.map((id) => groups.sub.get(id))];
  const label = chosen.length > 1 ? `${chosen.length} groups` : `group: ${chosen[0]?.name ?? "not on this page"}`;
  const test = (row) => view.group.includes(groups.of(row).id) || view.sub.includes(data.sub[row]);
  return { kind: "group", label, test, removal: { group: [], sub: [] } };
}

function risingFilter() {
  const entry = risingByName.get(view.rising);
  return { kind: "rising", label: `rising: ${groups.newNames.get(view.rising) ?? view.rising}`, test: (row) => entry?.rows.has(row), removal: { rising: "" } };
}

function dateFilter() {
  const [first, last] = [view.from ? dayNumber(view.from) : -Infinity, view.to ? dayNumber(view.to) : Infinity];
  const label = [view.from && `from ${view.from}`, view.to && `to ${view.to}`].filter(Boolean).join(" ");
  const test = (row) => data.days[row] !== null && data.days[row] >= first && data.days[row] <= last;
  return { kind: "date", label, test, removal: { from: "", to: "" } };
}

function columnFilter(where) {
  const codeIn = (column) => column.values.findIndex((_, code) => whereOf(column, code) === where);
  const column = data.columns.find((candidate) => codeIn(candidate) >= 0);
  const code = column && codeIn(column);
  const label = column ? `${column.name}: ${shownValue(column.values[code])}` : where;
  const test = (row) => Boolean(column) && column.codes[row] === code;
  return { kind: "column", label, test, removal: { where: toggled(view.where, where) } };
}

const passing = (filters, rows = allRows) => rows.filter((row) => filters.every(({ test }) => test(row)));

function showFilters(filters) {
  const pill = ({ label, removal }) => {
    const node = button("chip pill", `remove ${label}`, () => change(removal), isolated(label), " ×");
    node.setAttribute("aria-label", `Remove ${label}`);
    return node;
  };
  byId("filters").replaceChildren(...filters.map(pill));
  byId("clear").disabled = !filters.length;
}

// For an empty result: which filter hides the matches.
function whyEmpty(filters) {
  const cures = filters.flatMap((filter) => {
    const count = passing(filters.filter((other) => other !== filter)).length;
    const words = ["Remove “", isolated(filter.label), `” to see ${counted(count, "document")}`];
    return count ? [button("button", `cure ${filter.label}`, () => change(filter.removal), ...words)] : [];
  });
  const lines = ["No document matches."];
  if (!cures.length) lines.push("Removing any one filter is not enough.");
  if (view.q) lines.push("Search finds whole words: end one with * to find its start.");
  if (view.q && data.cutAt) lines.push(`This page holds the first ${number(data.cutAt)} characters of each text.`);
  return element("div", "nothing", element("p", "", lines.join(" ")), ...cures);
}
