"use strict";
// The open ticket, its shortlist, and the ticket beside it.

let setup = null; // what the server has
let review = null; // the open ticket, with the model's answer
let beside = null; // the ticket that it is compared with

const RELATIONS = { sibling: "A sibling", recurring: "A recurring ticket", similar: "Similar", duplicate: "Very close" };

const canLink = () => Boolean(review?.ticket.id);
const canDecide = () => canLink() && setup.queue;

function shortlistRow(hit, place) {
  const mark = hit.likely ? element("span", "badge no", "Possible duplicate") : RELATIONS[hit.relation];
  const reason = hit.reason && isolated(hit.reason);
  const verdict = joined([mark, reason, `a duplicate: ${chance(hit.probability)}`], " · ");
  const row = ticketRow(hit, () => compareWith(hit), element("span", "small", ...verdict));
  row.firstChild.ariaKeyShortcuts = place + 1;
  row.querySelector(".soft").prepend(element("kbd", "", place + 1), " ");
  return row;
}

function linkRow(link) {
  const verdict = link.confirmed ? " is a duplicate of " : " is no duplicate of ";
  const undo = linkButton("Undo", () => forgetLink(link.duplicate, link.original));
  return element("li", "", isolated(link.duplicate), verdict, isolated(link.original), ". ", undo);
}

async function showShortlist() {
  const hits = review.answer.shortlist ?? [];
  const none = hits.length ? [] : [element("li", "soft", "No older ticket is close to it.")];
  byId("closest").hidden = !setup.index;
  byId("shortlist").replaceChildren(...hits.map(shortlistRow), ...none);
  byId("links").replaceChildren(...review.links.map(linkRow));
  await compareWith(hits.find((hit) => hit.likely) ?? hits[0] ?? null);
}

// `reading` has the title and the body in pieces, of which every second is missing from the other ticket.
function ticketCard(ticket, reading) {
  const [title, body] = [element("h4", ""), element("p", "body")];
  for (const [node, pieces] of [[title, reading.title], [body, reading.body]]) {
    node.append(...pieces.map((piece, place) => (place % 2 ? element("mark", "", piece) : piece)));
    node.dir = "auto";
  }
  const facts = element("p", "soft small", ...factsOf(ticket, trackerLink(ticket)));
  const tags = element("p", "chips", ...ticket.keywords.map((tag) => isolated(tag, "chip")));
  return element("div", "card stack", title, facts, tags, body);
}

async function compareWith(other) {
  const tickets = other ? [review.ticket, other] : [review.ticket];
  const { results } = await call("POST", "desk/read", { texts: tickets.map((ticket) => ticket.text) });
  beside = other;
  byId("pair-heading").textContent = other ? "Side by side, with the words that the other lacks marked" : "The ticket";
  byId("pair").replaceChildren(...tickets.map((ticket, place) => ticketCard(ticket, results[place])));
  markCurrent(byId("shortlist"), other?.id);
  showActions();
}

async function compareWithId(id) {
  await compareWith(await call("GET", `documents/${encodeURIComponent(id)}`));
  byId("pair").scrollIntoView({ block: "nearest" });
}

// `which` is {id} for a stored ticket, or {text, author}.
async function openTicket(which) {
  review = await call("POST", "desk/review", which);
  byId("title").textContent = titleOf(review.ticket);
  byId("facts").replaceChildren(...factsOf(review.ticket, trackerLink(review.ticket)));
  showProposal();
  await showShortlist();
  for (const list of ["tickets", "results"]) markCurrent(byId(list), review.ticket.id);
  byId("review").hidden = false;
  byId("title").focus({ preventScroll: true });
  byId("review").scrollIntoView();
}

function closeTicket() {
  review = beside = null;
  byId("review").hidden = true;
  showActions();
}

onSubmit("other", async () => {
  await compareWithId(byId("other-id").value.trim());
  byId("other").reset();
  byId("title").focus({ preventScroll: true });
});
