"use strict";

const PAGE_SIZE = 30;
const LONGEST_TITLE = 160;
const PALETTE = [
  "#3f6fd8", "#ee8a2b", "#2ea36b", "#dc4b5a", "#9061d6", "#1fadc4",
  "#d9ae1c", "#e371b5", "#96633d", "#86b82f", "#3b7f8c", "#a83279",
  "#8fb4f0", "#c2571a", "#7c8490", "#5b3fa8", "#6fd0b0", "#f0a39a", "#66761f", "#c9a0e8",
];

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const colours = data.groups.map((_, n) => PALETTE[n] ?? `hsl(${Math.round(n * 137.5) % 360}, 58%, ${[44, 58, 68][n % 3]}%)`);
const fold = (text) => text.normalize("NFKC").toLowerCase();
const number = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const searchable = data.texts.map((text, row) => fold(`${text}\n${data.ids[row]}`));
const foldedTags = data.tagNames.map(fold);
const state = { groups: new Set(), words: [], rows: [], listed: 0 };

// Every piece of the users' text enters the page here, as a text node.
function element(name, className, ...children) {
  const node = Object.assign(document.createElement(name), { className });
  node.append(...children);
  return node;
}

function coloured(node, group) {
  node.style.setProperty("--colour", colours[group]);
  return node;
}

function highlighted(text) {
  if (!state.words.length) return [text];
  const anyWord = state.words.map((word) => word.replace(/[.*+?^$()|[\]{}\\]/g, "\\$&")).join("|");
  return text.split(new RegExp(`(${anyWord})`, "i")).map((part, n) => (n % 2 ? element("mark", "", part) : part));
}

function tagChip(tag, ...extras) {
  const chip = element("button", "chip", data.tagNames[tag], ...extras);
  chip.onclick = (event) => {
    event.stopPropagation();
    byId("tag").value = data.tagNames[tag];
    update();
  };
  return chip;
}

// The first of several lines is a title. A card shows only a few lines, so they start near the match.
function textOf(row, whole) {
  const text = data.texts[row];
  const titleEnd = text.slice(0, LONGEST_TITLE).indexOf("\n") + 1;
  const match = whole || !state.words.length ? 0 : text.toLowerCase().indexOf(state.words[0]);
  const body = match > titleEnd + (titleEnd ? 50 : 120) ? `…${text.slice(text.lastIndexOf(" ", match - 20) + 1)}` : text.slice(titleEnd);
  const title = titleEnd ? element("strong", "", ...highlighted(text.slice(0, titleEnd))) : "";
  return Object.assign(element("p", "text", title, element("span", "", ...highlighted(body))), { dir: "auto" });
}

function documentCard(row, whole = false) {
  const group = data.group[row];
  const origin = element("p", "origin", element("span", "dot"), `${data.groups[group].name} · id ${data.ids[row]}`);
  const chips = element("div", "chips", ...data.tags[row].map((tag) => tagChip(tag)));
  return coloured(element("article", "document", textOf(row, whole), chips, origin), group);
}

function choose(row) {
  const close = Object.assign(element("button", "plain", "Close"), { onclick: () => choose(null) });
  byId("chosen").hidden = row === null;
  byId("chosen").replaceChildren(...(row === null ? [] : [documentCard(row, true), close]));
  byId("chosen").parentElement.scrollTop = 0;
  map.pin(row);
}

function showTooltip(row, point) {
  const tooltip = byId("tooltip");
  tooltip.hidden = row === null;
  if (row === null) return;
  tooltip.replaceChildren(documentCard(row));
  const beside = (at, size, room) => `${Math.max(4, at + 14 + size < room ? at + 14 : at - 14 - size)}px`;
  tooltip.style.left = beside(point.left, tooltip.offsetWidth, byId("map").clientWidth);
  tooltip.style.top = beside(point.top, tooltip.offsetHeight, byId("map").clientHeight);
}

function groupButton({ name, examples }, group) {
  const parts = [element("span", "dot"), element("span", "name", name), element("span", "size"), element("span", "bar")];
  const button = element("button", "group", ...parts, ...examples.slice(0, 2).map((t) => element("span", "example", t)));
  button.title = "Click to show this group alone. Hold Shift to add it.";
  button.onclick = (event) => {
    const wasChosen = state.groups.has(group);
    if (!(event.shiftKey || event.ctrlKey || event.metaKey)) state.groups.clear();
    state.groups[wasChosen ? "delete" : "add"](group);
    update();
  };
  return coloured(button, group);
}

// A tag typed in full stands for itself, and part of one for all the tags that contain it.
function wantedTags() {
  const typed = fold(byId("tag").value.trim());
  if (!typed) return null;
  const exact = foldedTags.includes(typed);
  return foldedTags.map((tag) => (exact ? tag === typed : tag.includes(typed)));
}

function showGroupSizes(matches, filtered) {
  const counts = data.groups.map(() => 0);
  for (const row of matches) counts[data.group[row]] += 1;
  const largest = Math.max(1, ...counts);
  groupButtons.forEach((button, group) => {
    const total = number(data.groups[group].size);
    button.querySelector(".size").textContent = filtered ? `${number(counts[group])} of ${total}` : total;
    button.style.setProperty("--share", `${(100 * counts[group]) / largest}%`);
    button.classList.toggle("empty", !counts[group]);
    button.setAttribute("aria-pressed", state.groups.has(group));
  });
}

function showTopTags() {
  const counts = new Map();
  for (const row of state.rows) for (const tag of data.tags[row]) counts.set(tag, (counts.get(tag) ?? 0) + 1);
  const top = [...counts].sort((a, b) => b[1] - a[1]).slice(0, 8);
  byId("top-tags").replaceChildren(...top.map(([tag, count]) => tagChip(tag, element("span", "size", ` ${number(count)}`))));
}

// Each group's most typical document, then each group's second, and so on.
function inTurns(rows) {
  const seen = data.groups.map(() => 0);
  const turns = [];
  for (const row of rows) (turns[seen[data.group[row]]++] ??= []).push(row);
  return turns.flat();
}

function listMore() {
  for (const row of state.rows.slice(state.listed, (state.listed += PAGE_SIZE))) {
    const card = Object.assign(documentCard(row), { tabIndex: 0, onclick: () => choose(row) });
    card.onmouseenter = () => map.pin(row);
    card.onkeydown = (event) => event.key === "Enter" && event.target === card && choose(row);
    byId("documents").append(card);
  }
  byId("more").hidden = state.listed >= state.rows.length;
}

async function update() {
  state.words = fold(byId("search").value).split(/\s+/).filter(Boolean);
  const tags = wantedTags();
  const matches = data.mostTypicalFirst.filter(
    (row) => state.words.every((word) => searchable[row].includes(word)) && (!tags || data.tags[row].some((t) => tags[t])),
  );
  state.rows = inTurns(state.groups.size ? matches.filter((row) => state.groups.has(data.group[row])) : matches);
  const searching = Boolean(state.words.length || tags);
  const filtered = searching || state.groups.size > 0;

  showGroupSizes(matches, searching);
  showTopTags();
  byId("clear").disabled = !filtered;
  byId("documents-heading").textContent = searching ? "Matching documents" : "Typical documents";
  byId("documents").replaceChildren(state.rows.length ? "" : element("p", "nothing", "No document matches."));
  state.listed = 0;
  listMore();
  choose(null);

  const whole = `${counted(data.texts.length, "document")} in ${counted(data.groups.length, "group")}`;
  const summary = filtered ? `Showing ${number(state.rows.length)} of ${whole}` : whole;
  await map.show(state.rows);
  byId("summary").textContent = summary;
}

const groupButtons = data.groups.map(groupButton);
const map = new DocumentMap(byId("map"), byId("labels"), {
  ...data,
  colours,
  labels: data.groups.map(({ name }, group) => coloured(element("div", "label", name.split(", ", 2).join(", ")), group)),
  onHover: showTooltip,
  onClick: choose,
});

byId("groups").append(...groupButtons);
byId("tag-names").append(...data.tagNames.slice(0, 2000).map((tag) => new Option("", tag)));
byId("tag").hidden = !data.tagNames.length;

let typing;
byId("search").oninput = byId("tag").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(update, 150);
};
byId("clear").onclick = () => {
  byId("search").value = byId("tag").value = "";
  state.groups.clear();
  update();
};
byId("more").onclick = listMore;
byId("zoom-in").onclick = () => map.zoom(1.6);
byId("zoom-out").onclick = () => map.zoom(1 / 1.6);
byId("zoom-reset").onclick = () => map.fit(map.all);
map.start().then(update);
