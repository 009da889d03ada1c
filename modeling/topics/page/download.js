"use strict";
// The chosen documents as a CSV file that opens safely in a spreadsheet.

// A formula may start a cell, or follow what another locale takes for the end of one.
const FORMULA_START = /(^|[;\t\r\n])(?=[ "]*[=+\-@＝＋－＠])/g;
const PLAIN_NUMBER = /^[+-]?\d+(\.\d+)?$/;

function csvCell(value) {
  const text = String(value);
  return `"${(PLAIN_NUMBER.test(text) ? text : text.replace(FORMULA_START, "$1'")).replaceAll('"', '""')}"`;
}

function download(rows) {
  const own = [
    ["id", (row) => data.ids[row]],
    ["cluster", (row) => data.group[row]],
    ["name", (row) => groupById.get(data.group[row]).name],
    ["text", (row) => data.texts[row]],
    ["keywords", (row) => data.tags[row].map((tag) => data.tagNames[tag]).join(", ")],
    ["subcluster", (row) => data.sub[row]],
    ["subname", (row) => subgroupById.get(data.sub[row]).name],
    ...(data.days ? [["date", dateOf]] : []),
  ];
  const headingOf = (name) => (own.some(([taken]) => taken === name) ? `${name} (input)` : name);
  const columns = [...own, ...data.columns.map(({ name, values, codes }) => [headingOf(name), (row) => values[codes[row]]])];
  const lines = [columns.map(([name]) => name), ...rows.map((row) => columns.map(([, cell]) => cell(row)))];
  const file = new Blob(["\ufeff", ...lines.map((cells) => `${cells.map(csvCell).join()}\r\n`)], { type: "text/csv" });
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: "documents.csv" });
  link.click();
}
