"use strict";
// Deciding, and taking it back. Each decision is on the server's disk before the page moves on.

const undoSteps = []; // {name, undo} for what was decided in this tab, the latest last

function described(id, { fields = {}, tags, duplicate_of: original }) {
  if (original) return [isolated(id), " is a duplicate of ", isolated(original), "."];
  const values = [...new Set([...Object.values(fields), ...(tags ?? [])])];
  return [isolated(id), ": ", ...(values.length ? listed(values) : ["nothing to set"]), "."];
}

function forgetStep(name) {
  undoSteps.splice(0, Infinity, ...undoSteps.filter((step) => step.name !== name));
}

async function decide(decision) {
  const { id } = review.ticket;
  const ids = listedIds();
  const { number } = await call("POST", "decisions", { id, ...decision });
  undoSteps.push({ name: number, undo: () => undoDecision(number, id) });
  announce("Saved. ", ...described(id, decision));
  if (view !== "queue") return refreshShortlist();
  await loadQueue();
  const waiting = listedIds();
  await openFirstOf([...ids.slice(ids.indexOf(id) + 1).filter((next) => waiting.includes(next)), ...waiting]);
}

async function undoDecision(number, id) {
  await call("DELETE", `decisions/${number}`).finally(() => forgetStep(number));
  announce("Undone. ", isolated(id), " is undecided again.");
  await loadQueue();
  await openTicket({ id });
}

const pairName = (a, b) => JSON.stringify([a, b].sort());

// The ticket stays open, and so do the corrections that were typed.
async function link(duplicate) {
  const [a, b] = [review.ticket.id, beside.id];
  await call("POST", "links", { a, b, duplicate });
  undoSteps.push({ name: pairName(a, b), undo: () => forgetLink(a, b) });
  announce("Saved. ", isolated(a), duplicate ? " is a duplicate of " : " is no duplicate of ", isolated(b), ".");
  await refreshShortlist();
}

async function forgetLink(a, b) {
  await call("DELETE", `links?${new URLSearchParams({ a, b })}`).finally(() => forgetStep(pairName(a, b)));
  announce("Undone. Nothing is decided on ", isolated(a), " and ", isolated(b), ".");
  await ([a, b].includes(review?.ticket.id) ? refreshShortlist() : openTicket({ id: a }));
}

async function refreshShortlist() {
  review = await call("POST", "desk/review", { id: review.ticket.id });
  await showShortlist();
  byId("title").focus({ preventScroll: true });
}

const hasPair = () => canLink() && Boolean(beside) && beside.id !== review.ticket.id;
const hasNeighbours = () => canLink() && listedIds().length > 1;

// For each button: when it is offered, and what it does.
const ACTIONS = {
  accept: [canDecide, () => decide(proposalAsShown())],
  correct: [canDecide, () => byId("proposal").querySelector("input").focus()],
  duplicate: [hasPair, () => (canDecide() ? decide({ duplicate_of: beside.id }) : link(true))],
  distinct: [hasPair, () => link(false)],
  next: [hasNeighbours, () => moveBy(1)],
  previous: [hasNeighbours, () => moveBy(-1)],
  undo: [() => undoSteps.length > 0, () => undoSteps.at(-1).undo()],
};

function showActions() {
  for (const [id, [isOffered]] of Object.entries(ACTIONS)) byId(id).hidden = !isOffered();
  byId("duplicate").lastChild.replaceChildren("Duplicate of ", isolated(beside?.id ?? ""));
}

for (const [id, [, step]] of Object.entries(ACTIONS)) byId(id).addEventListener("click", () => unlessBusy(step));

byId("proposal").addEventListener("submit", (event) => {
  event.preventDefault();
  if (canDecide()) byId("accept").click();
});
