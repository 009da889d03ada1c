"use strict";
// What the scripts of all pages share, as `ui`, and the behaviour of tables.

const ui = (() => {
  // Every piece of the users' text enters a page here, as a text node.
  function element(name, className, ...children) {
    const node = Object.assign(document.createElement(name), { className });
    node.append(...children);
    return node;
  }

  // `key` names the button, so that focus can find it again after a redraw.
  function button(className, key, action, ...children) {
    const node = element("button", className, ...children);
    node.type = "button";
    node.dataset.key = key;
    node.addEventListener("click", action);
    return node;
  }

  const byId = (id) => document.getElementById(id);
  // Text that may run right to left, kept from reordering the numbers beside it.
  const isolated = (text, className = "") => element("bdi", className, text);
  const number = (value) => value.toLocaleString("en");
  const counted = (count, noun, plural = `${noun}s`) => `${number(count)} ${count === 1 ? noun : plural}`;

  function sortRows(table, header) {
    const first = header.matches(".number") ? "descending" : "ascending";
    const order = { ascending: "descending", descending: "ascending" }[header.ariaSort] ?? first;
    for (const other of header.parentElement.cells) other.ariaSort = other === header ? order : null;

    const keyOf = (row) => row.cells[header.cellIndex].dataset.value ?? row.cells[header.cellIndex].textContent.trim();
    const { compare } = new Intl.Collator(undefined, { numeric: true });
    const sign = order === "ascending" ? 1 : -1;
    const rows = [...table.tBodies[0].rows].map((row) => ({ row, key: keyOf(row) }));
    const filled = rows.filter(({ key }) => key);
    filled.sort((a, b) => sign * (header.matches(".number") ? a.key - b.key : compare(a.key, b.key)));
    for (const { row } of [...filled, ...rows.filter(({ key }) => !key)]) table.tBodies[0].append(row);
  }

  function findRows(table, box) {
    const rows = [...table.tBodies[0].rows];
    const wanted = box.value.trim().toLowerCase();
    for (const row of rows) row.hidden = !row.cells[0].textContent.toLowerCase().includes(wanted);
    const found = rows.filter((row) => !row.hidden).length;
    box.nextElementSibling.textContent = wanted && `${number(found)} of ${number(rows.length)}`;
  }

  for (const table of document.querySelectorAll("table:has(thead)")) {
    const headers = [...table.tHead.rows[0].cells];
    for (const cell of table.querySelectorAll("td")) cell.dataset.column = headers[cell.cellIndex].textContent;
    for (const header of table.matches("[data-sortable]") ? headers : []) {
      header.replaceChildren(button("", "sort", () => sortRows(table, header), header.textContent));
    }
    table.previousElementSibling?.querySelector("[data-find]")?.addEventListener("input", (event) => {
      findRows(table, event.target);
    });
  }

  return { byId, element, button, isolated, number, counted };
})();
