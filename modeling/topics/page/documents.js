"use strict";
// The list of documents. A card opens where it stands; a document chosen on the map or by a link opens in the reader.

const PAGE_SIZE = 30;
const LONGEST_TITLE = 200;

// The first of several lines is a title. A closed card shows only a few lines, so they start near the match.
function textOf(row, query, whole) {
  const text = whole ? data.texts[row] : data.texts[row].replace(/\n\s+/g, "\n");
  const titleEnd = text.slice(0, LONGEST_TITLE).indexOf("\n") + 1;
  const match = whole ? 0 : (query.places(text)[0]?.[0] ?? 0);
  const wordStart = Math.max(text.lastIndexOf(" ", match - 20) + 1, match - 40);
  const body = match > titleEnd + (titleEnd ? 50 : 120) ? `…${text.slice(wordStart)}` : text.slice(titleEnd);
  const title = titleEnd ? element("strong", "", ...query.highlight(text.slice(0, titleEnd))) : "";
  return Object.assign(element("p", "text", title, element("span", "", ...query.highlight(body))), { dir: "auto" });
}

function detailsOf(row) {
  const facts = [
    ["Group", groups.of(row).name],
    ["Next best", groups.nextBestOf(row)?.name],
    ...data.columns.map(({ name, values, codes }) => [name, values[codes[row]]]),
  ];
  const items = facts.filter(([, value]) => value).map(([name, value]) => [element("dt", "", name), element("dd", "", isolated(value))]);
  return element("dl", "details", ...items.flat());
}

function documentCard(row, query, whole = false) {
  const date = dateOf(row) && ` · ${dateOf(row)}`;
  const facts = [isolated(groups.subOf(row).name), " · id ", isolated(data.ids[row]), date];
  if (outliers.has(row)) facts.push(" · fits no group well");
  const origin = element("p", "origin", element("span", "dot"), element("span", "", ...facts));
  const chips = element("div", "chips", ...data.tags[row].map((tag) => tagChip(tag)));
  const card = element("article", "document", textOf(row, query, whole), chips, origin, whole ? detailsOf(row) : "");
  card.classList.toggle("open", whole);
  return coloured(card, groups.of(row).id);
}

// Each group's most typical document, then each group's second, and so on.
function inTurns(rows) {
  const turns = [];
  for (const own of Map.groupBy(rows, (row) => groups.of(row)).values()) own.forEach((row, n) => (turns[n] ??= []).push(row));
  return turns.flat();
}

class DocumentList {
  // `onOpen` and `onPoint` are told the open row and the row under the mouse, or null.
  constructor(list, { onOpen, onPoint }) {
    Object.assign(this, { list, onOpen, onPoint, opened: null });
    byId("more").addEventListener("click", () => this.listMore()[0].focus());
    addEventListener("keydown", (event) => {
      if (event.key === "Escape" && this.opened) this.close();
    });
  }

  show(rows, query, nothing) {
    // A rising topic is about what is new.
    this.rows = view.rising && data.days ? rows.toSorted((a, b) => data.days[b] - data.days[a]) : inTurns(rows);
    Object.assign(this, { query, listed: 0 });
    byId("documents-heading").textContent = view.rising ? "Newest documents" : view.q ? "Matching documents" : "Typical documents";
    byId("download").disabled = !rows.length;
    this.list.replaceChildren(rows.length ? "" : nothing());
    this.list.parentElement.scrollTop = 0;
    this.listMore();
    const linked = view.doc ? data.ids.indexOf(view.doc) : -1;
    this.open(linked < 0 ? null : linked);
  }

  listMore() {
    const cards = this.rows.slice(this.listed, (this.listed += PAGE_SIZE)).map((row) => this.card(row));
    this.list.append(...cards);
    byId("more").hidden = this.listed >= this.rows.length;
    return cards;
  }

  card(row) {
    const card = Object.assign(documentCard(row, this.query), { tabIndex: 0 });
    const toggle = () => (this.opened?.card === card ? this.close() : this.open(row, card));
    card.addEventListener("click", (event) => {
      const selecting = !getSelection().isCollapsed && card.contains(getSelection().anchorNode);
      if (!selecting && !event.target.closest("button")) toggle();
    });
    card.addEventListener("keydown", (event) => {
      if (event.target !== card || !["Enter", " "].includes(event.key)) return;
      event.preventDefault();
      toggle();
    });
    card.addEventListener("mouseenter", () => this.onPoint(row));
    card.addEventListener("mouseleave", () => this.onPoint(null));
    return card;
  }

  fill(card, row, whole) {
    card.replaceChildren(...documentCard(row, this.query, whole).childNodes);
    card.classList.toggle("open", whole);
  }

  open(row, card = null) {
    const top = card?.getBoundingClientRect().top;
    if (this.opened?.card) this.fill(this.opened.card, this.opened.row, false);
    this.opened = row === null ? null : { row, card };
    const reader = byId("reader");
    reader.hidden = row === null || card !== null;
    reader.replaceChildren();
    if (card) {
      this.fill(card, row, true);
      // What has just closed above it must not carry the card away.
      const pane = this.list.parentElement;
      (pane.scrollHeight > pane.clientHeight ? pane : window).scrollBy(0, card.getBoundingClientRect().top - top);
    } else if (row !== null) {
      reader.append(button("button", "close", () => this.close(), "Close"), documentCard(row, this.query, true));
      reader.focus({ preventScroll: true });
    }
    remember({ doc: row === null ? "" : data.ids[row] });
    this.onOpen(row);
  }

  close() {
    const { card } = this.opened;
    const hadFocus = (card ?? byId("reader")).contains(document.activeElement);
    this.open(null);
    if (hadFocus) (card ?? byId("documents-heading")).focus({ preventScroll: true });
  }
}
