"use strict";
// Puts the parts together, and redraws them all whenever the view changes.

const TYPING_REST_MS = 150;
const FEW_MATCHES = 0.2; // of the documents
const FIELDS = { search: "q", tag: "tagged", from: "from", to: "to" }; // an input's id, and its part of the view

byId("tag").hidden = !data.tagNames.length;
byId("dates").hidden = !data.days;
byId("timeline").hidden = !data.periods;
byId("map").hidden = !data.x;
byId("breakdown").hidden = !data.columns.length;
document.body.classList.toggle("lists-only", !data.periods && !data.x);
byId("tag-names").append(...data.tagNames.slice(0, 2000).map((tag) => new Option("", tag)));
byId("column").append(...data.columns.map(({ name }) => new Option(name, name)));

const editor = new Editor(byId("editor"));
const tree = new Tree(byId("tree"), { onEdit: (level, part) => editor.open(level, part) });
const timeline = data.periods && new Timeline(byId("charts"));
const map = data.x && new DocumentMap(byId("map"), { onHover: showTooltip, onClick: (row) => list.open(row) });
const list = new DocumentList(byId("documents"), {
  onOpen: (row) => map?.mark(byId("ring"), row),
  onPoint: (row) => map?.mark(byId("hover-ring"), row),
});

function showTooltip(row, place) {
  const tooltip = byId("tooltip");
  tooltip.hidden = row === null;
  if (row === null) return;
  tooltip.replaceChildren(documentCard(row, list.query));
  const beside = (at, size, room) => `${Math.max(4, at + 14 + size < room ? at + 14 : at - 14 - size)}px`;
  tooltip.style.left = beside(place.left, tooltip.offsetWidth, map.width);
  tooltip.style.top = beside(place.top, tooltip.offsetHeight, map.height);
}

function summaryOf(rows, filtered) {
  const whole = counted(allRows.length, "document");
  const spread = counted(new Set(rows.map((row) => groups.of(row))).size, "group");
  return filtered ? `Showing ${number(rows.length)} of ${whole}, in ${spread}` : `${whole} in ${spread}`;
}

function redraw() {
  if (String(groups.written) !== String(view.edit)) groups = new Groups(view.edit);
  view.group = [...new Set(view.group.map((id) => groups.afterMerges(id)))];
  const query = new Query(view.q);
  const filters = activeFilters(query);
  const ofKind = (kind) => filters.filter((filter) => filter.kind === kind);
  const inAnyTopic = passing(filters.filter(({ kind }) => kind !== "group" && kind !== "rising"));
  const inAnyGroup = passing(ofKind("rising"), inAnyTopic);
  const rows = passing(ofKind("group"), inAnyGroup);

  showFilters(filters);
  editor.show();
  tree.show(inAnyGroup);
  timeline?.show(inAnyTopic);
  showTopTags(rows);
  showBreakdown(rows);
  list.show(rows, query, () => whyEmpty(filters));
  const isPickedOut = filters.length > ofKind("group").length && rows.length < FEW_MATCHES * allRows.length;
  map?.show(rows, isPickedOut || ofKind("search").length > 0);
  byId("summary").textContent = summaryOf(rows, filters.length > 0);
}

// A redraw replaces buttons. Focus goes to the same button's successor, or else to the heading of its pane.
function redrawKeepingFocus() {
  const focused = document.activeElement;
  const heading = byId(focused.closest("#groups") ? "groups-heading" : "documents-heading");
  for (const [id, name] of Object.entries(FIELDS)) if (byId(id).value !== view[name]) byId(id).value = view[name];
  redraw();
  if (focused.isConnected && !focused.disabled) return;
  const successor = [...document.querySelectorAll("#tree [data-key], #charts [data-key], #values [data-key]")].find((node) => node.dataset.key === focused.dataset.key);
  (successor ?? heading).focus({ preventScroll: true });
}

let typing;
for (const [id, name] of Object.entries(FIELDS)) {
  byId(id).addEventListener("input", () => {
    view[name] = byId(id).value;
    clearTimeout(typing);
    typing = setTimeout(() => change({}), TYPING_REST_MS);
  });
}
byId("clear").addEventListener("click", () => {
  byId("search").focus();
  change(NO_FILTERS);
});
byId("column").addEventListener("change", () => change({ by: byId("column").value }));
byId("download").addEventListener("click", () => download(list.rows));
byId("zoom-in").addEventListener("click", () => map.zoom(1.6));
byId("zoom-out").addEventListener("click", () => map.zoom(1 / 1.6));
byId("zoom-reset").addEventListener("click", () => map.look(WHOLE_MAP));
byId("out-of-view").addEventListener("click", () => {
  byId("zoom-reset").focus();
  map.look(WHOLE_MAP);
});
addEventListener("viewchange", redrawKeepingFocus);
addEventListener("hashchange", () => {
  readAddress();
  redrawKeepingFocus();
});

readAddress();
redrawKeepingFocus();
