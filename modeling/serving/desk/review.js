"use strict";
// The open ticket, its shortlist, and the ticket beside it.

let setup = null; // what the server has
let review = null; // the open ticket, with the model's answer
let beside = null; // the ticket that it is compared with

const RELATIONS = { sibling: "A sibling", recurring: "A recurring ticket", duplicate: "Very close" };

const canLink = () => Boolean(review?.ticket.id);
const canDecide = () => canLink() && setup.queue;

function shortlistRow(hit, place) {
  const mark = hit.likely ? element("span", "badge no", "Possible duplicate") : RELATIONS[hit.relation];
  const reason = hit.reason && isolated(hit.reason);
  const odds = (mark || hit.probability >= 0.05) && `Chance of a duplicate: ${chance(hit.probability)}`;
  const row = ticketRow(hit, () => bringBeside(hit), element("span", "small", ...joined([mark, reason, odds], " · ")));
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
function cardParts(ticket, reading) {
  const [title, body] = [element("p", "title"), element("p", "body")];
  for (const [node, pieces] of [[title, reading.title], [body, reading.body]]) {
    node.append(...pieces.map((piece, place) => (place % 2 ? element("mark", "", piece) : piece)));
    node.dir = "auto";
  }
  body.tabIndex = 0; // so that the arrow keys scroll it
  body.hidden = !body.textContent;
  const facts = element("p", "facts soft small", ...factsOf(ticket, trackerLink(ticket)));
  return [title, facts, element("p", "chips", ...ticket.keywords.map((tag) => isolated(tag, "chip"))), body];
}

async function compareWith(other) {
  const tickets = other ? [review.ticket, other] : [review.ticket];
  const { results } = await call("POST", "desk/read", { texts: tickets.map((ticket) => ticket.text) });
  beside = other;
  byId("own").replaceChildren(...cardParts(review.ticket, results[0]));
  const legend = element("p", "soft small", "Marked: the words that the other ticket lacks.");
  byId("beside").replaceChildren(...(other ? [...cardParts(other, results[1]), legend] : []));
  markCurrent(byId("shortlist"), other?.id);
  showActions();
}

async function bringBeside(other) {
  await compareWith(other);
  byId("beside").scrollIntoView({ block: "nearest" });
}

async function compareWithId(id) {
  await bringBeside(await call("GET", `documents/${encodeURIComponent(id)}`));
}

// `which` is {id} for a stored ticket, or {text, author}.
async function openTicket(which) {
  review = await call("POST", "desk/review", which);
  byId("title").textContent = titleOf(review.ticket);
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
