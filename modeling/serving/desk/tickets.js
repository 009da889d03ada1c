"use strict";
// How a ticket and a probability are written.

const CHANCES = JSON.parse(byId("chances").textContent); // in words, for each percent
const chance = (probability) => CHANCES[Math.round(100 * probability)];

const joined = (parts, between) => parts.filter(Boolean).flatMap((part, place) => (place ? [between, part] : [part]));
const listed = (names) => joined(names.map((name) => isolated(name)), ", ");
const commaSeparated = (text) => text.split(",").map((name) => name.trim()).filter(Boolean);
const options = (names) => names.map((name) => new Option(name, name));
const linkButton = (text, step) => button("link", text, () => inTurn(step), isolated(text));

const titleOf = (ticket) => ticket.preview ?? ticket.text.trim().split("\n", 1)[0].slice(0, 200);

function stateOf(ticket) {
  if (!ticket.closed && ticket.open !== false) return ticket.open ? "open" : "";
  const resolution = ticket.resolution ?? ticket.columns.resolution;
  return resolution ? `closed: ${resolution}` : "closed";
}

// A ticket's id leads to its tracker, if it has an address on the web.
function trackerLink(ticket) {
  const address = ticket.columns.url ?? ticket.columns.html_url;
  if (!/^https?:\/\//.test(address)) return isolated(ticket.id);
  return Object.assign(element("a", "", isolated(ticket.id)), { href: address, target: "_blank", rel: "noreferrer" });
}

function factsOf(ticket, name = isolated(ticket.id)) {
  const others = [ticket.date?.slice(0, 10), ticket.author && `by ${ticket.author}`, stateOf(ticket)];
  return joined([ticket.id && name, ...others.map((fact) => fact && isolated(fact))], " · ");
}

function ticketRow(ticket, step, ...notes) {
  const title = element("span", "title", titleOf(ticket));
  title.dir = "auto";
  const facts = element("span", "soft small", ...factsOf(ticket));
  return element("li", "", button("", ticket.id, () => inTurn(step), title, facts, ...notes));
}

function markCurrent(list, id) {
  for (const row of list.querySelectorAll("button")) row.ariaCurrent = row.dataset.key === id ? "true" : null;
}
