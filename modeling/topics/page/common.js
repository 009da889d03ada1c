"use strict";
// The data, and the small helpers that every part of the page uses.

const PALETTE = [
  "#3f6fd8", "#ee8a2b", "#2ea36b", "#dc4b5a", "#9061d6", "#1fadc4",
  "#d9ae1c", "#e371b5", "#96633d", "#86b82f", "#3b7f8c", "#a83279",
  "#8fb4f0", "#c2571a", "#7c8490", "#5b3fa8", "#6fd0b0", "#f0a39a", "#66761f", "#c9a0e8",
];
const DAY_MS = 86_400_000;

const { byId, element, button, isolated, number, counted } = ui;
const data = JSON.parse(byId("data").textContent);
const allRows = data.ids.map((_, row) => row); // the most typical documents come first
const outliers = new Set(data.outliers);

const percent = (share) => `${(100 * share).toFixed(share && share < 0.1 ? 1 : 0)}%`;
const isoDate = (day) => new Date(day * DAY_MS).toISOString().slice(0, 10);
const dayNumber = (iso) => Date.parse(iso) / DAY_MS;
const shownValue = (value) => value || "(empty)";
const dateOf = (row) => (data.days && data.days[row] !== null ? isoDate(data.days[row]) : "");
// By a group's number, so that it keeps its colour from one week's page to the next.
const colourOf = (id) => PALETTE[id] ?? `hsl(${Math.round(id * 137.5) % 360}, 58%, ${[44, 58, 68][id % 3]}%)`;

function coloured(node, group) {
  node.style.setProperty("--colour", colourOf(group));
  return node;
}

function tally(values) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return counts;
}

function saveFile(name, type, parts) {
  Object.assign(element("a", ""), { href: URL.createObjectURL(new Blob(parts, { type })), download: name }).click();
}

const commonest = (counts) => [...counts].sort((a, b) => b[1] - a[1]);
const toggled = (list, item) => (list.includes(item) ? list.filter((other) => other !== item) : [...list, item]);
