"use strict";
// The chosen documents as a CSV file that opens safely in a spreadsheet.

const FORMULA_START = /^(?=[\t\r]|\s*[=+\-@＝＋－＠])/;
const PLAIN_NUMBER = /^[+-]?\d+(\.\d+)?$/;
// In some locales a cell also starts after a semicolon or a line break. Texts come with those places guarded already.
const INNER_FORMULA_START = /(?<=[;\r\n])(?=[ "\t]*[=+\-@])/g;

const quoted = (text) => `"${(PLAIN_NUMBER.test(text) ? text : text.replace(FORMULA_START, "'")).replaceAll('"', '""')}"`;
const csvCell = (value) => quoted(String(value).replace(INNER_FORMULA_START, "'"));

function download(rows) {
  const own = [
    ["id", (row) => data.ids[row]],
    ["cluster", (row) => groups.of(row).id],
    ["name", (row) => groups.of(row).name],
    ["keywords", (row) => data.tags[row].map((tag) => data.tagNames[tag]).join(", ")],
    ["subcluster", (row) => data.sub[row]],
    ["subname", (row) => groups.subOf(row).name],
    ...(data.days ? [["date", dateOf]] : []),
  ];
  const headingOf = (name) => (name === "text" || own.some(([taken]) => taken === name) ? `${name} (input)` : name);
  const columns = [...own, ...data.columns.map(({ name, values, codes }) => [headingOf(name), (row) => values[codes[row]]])];
  // The text comes last, so that no other cell can complete a formula that it starts.
  const lineOf = (cells, text) => `${cells.map(csvCell).join()},${quoted(text)}\r\n`;
  const lines = rows.map((row) => lineOf(columns.map(([, cell]) => cell(row)), data.guardedTexts[row] ?? data.texts[row]));
  saveFile("documents.csv", "text/csv", ["\ufeff", lineOf(columns.map(([name]) => name), "text"), ...lines]);
}
