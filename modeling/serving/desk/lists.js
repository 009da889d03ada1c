"use strict";
// The three ways to a ticket: the queue, a pasted text, and a search.

const VIEWS = ["queue", "paste", "search"];
const RESULTS = 30;
let view = null;

const listedIds = () => {
  const list = { queue: "tickets", search: "results" }[view];
  return list ? [...byId(list).querySelectorAll("button")].map((row) => row.dataset.key) : [];
};
const openRow = (ticket) => ticketRow(ticket, () => openTicket({ id: ticket.id }));

async function showView(name) {
  view = name;
  for (const each of VIEWS) {
    byId(each).hidden = each !== name;
    byId(`show-${each}`).ariaPressed = each === name;
  }
  announce();
  closeTicket();
  if (name !== "queue") return byId(name === "paste" ? "text" : "query").focus();
  await loadQueue();
  await openFirstOf(listedIds());
}

async function openFirstOf(ids) {
  if (ids.length) await openTicket({ id: ids[0] });
  else closeTicket();
}

async function moveBy(steps) {
  const ids = listedIds();
  const next = ids[ids.indexOf(review?.ticket.id) + steps];
  if (next !== undefined) await openTicket({ id: next });
}

function decisionRow(decision) {
  const undo = linkButton("Undo", () => undoDecision(decision.number, decision.ticket));
  return element("li", "", ...described(decision.ticket, decision), " ", undo);
}

async function loadQueue() {
  const [queue, decisions] = await Promise.all([call("GET", "queue"), call("GET", "decisions")]);
  const rest = queue.waiting > queue.results.length ? `: the newest ${queue.results.length}` : "";
  byId("waiting").textContent = queue.waiting ? `${counted(queue.waiting, "ticket")} waiting${rest}` : "No ticket is waiting";
  byId("tickets").replaceChildren(...queue.results.map(openRow));
  byId("decisions").replaceChildren(...decisions.results.map(decisionRow));
  byId("decided").hidden = !decisions.results.length;
}

function chosenFilters() {
  const [tags, column, value] = [commaSeparated(byId("with-tags").value), byId("column").value, byId("value").value];
  const filters = {
    tags: tags.length && tags,
    since: byId("since").value,
    until: byId("until").value,
    [byId("condition").value]: column && { [column]: value.trim() },
  };
  return Object.fromEntries(Object.entries(filters).filter(([, chosen]) => chosen));
}

onSubmit("search-form", async () => {
  const filters = chosenFilters();
  const count = Object.keys(filters).length;
  byId("filter-count").textContent = count ? `: ${count} in use` : "";
  const { results } = await call("POST", "search", { query: byId("query").value, top_k: RESULTS, ...filters });
  const none = count ? "Nothing found with these filters" : "Nothing found";
  byId("found").textContent = results.length ? `The best ${counted(results.length, "match", "matches")}` : none;
  byId("results").replaceChildren(...results.map(openRow));
  await openFirstOf(listedIds());
});

onSubmit("paste", () => openTicket({ text: byId("text").value, author: byId("author").value.trim() || null }));

byId("text").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) byId("paste").requestSubmit();
});
