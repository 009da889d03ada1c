"use strict";
// The fields and tags of the open ticket: what the model proposes and why, and what a person makes of it.

// A weaker guess is shown but not filled in, so that accepting a ticket does not teach the model its own mistakes.
const isProposed = (suggestion) => suggestion.safe || suggestion.probability >= 0.5;

function reasonsFor(suggestion) {
  const words = suggestion.words.slice(0, 4).map(({ word }) => `“${word}”`);
  const similar = (suggestion.similar ?? []).slice(0, 2).map(({ id, title }) =>
    Object.assign(linkButton(id, () => compareWithId(id)), { title }),
  );
  return [
    chance(suggestion.probability),
    ...(suggestion.safe ? [" ", element("span", "badge yes", "proven")] : []),
    ...(words.length ? [" · because of ", ...listed(words)] : []),
    ...(similar.length ? [" · as in ", ...joined(similar, ", ")] : []),
  ];
}

function fieldRow([name, best], place) {
  const own = review.values[name];
  const input = Object.assign(element("input", ""), { id: `field-${place}`, name, dir: "auto", autocomplete: "off" });
  input.value = own || (isProposed(best) ? best.value : "");
  input.placeholder = "not sure";
  input.readOnly = !canDecide();
  input.setAttribute("list", `values-${place}`);
  input.setAttribute("aria-describedby", `reasons-${place}`);
  input.addEventListener("focus", () => input.select());

  const guess = canDecide() ? linkButton(best.value, () => (input.value = best.value)) : isolated(best.value);
  const opening = [own && "Already set.", input.value === best.value ? own && "The model agrees:" : "Best guess:"];
  const reasons = [...joined(opening, " "), " ", ...(input.value === best.value ? [] : [guess, ", "]), ...reasonsFor(best)];
  const doubt = review.doubts[name] && element("p", "small unsure", review.doubts[name]);
  return element(
    "div",
    "field",
    Object.assign(element("label", "", isolated(name)), { htmlFor: input.id }),
    input,
    Object.assign(element("datalist", "", ...options(review.choices[name])), { id: `values-${place}` }),
    Object.assign(element("p", "soft small", ...(best.probability ? reasons : [])), { id: `reasons-${place}` }),
    doubt || "",
  );
}

function tagRow(tag, checked, notes) {
  const box = Object.assign(element("input", ""), { type: "checkbox", value: tag, checked, hidden: !canDecide() });
  return element("li", "", element("label", "", box, " ", isolated(tag)), element("span", "soft small", ...notes));
}

function topicLine(topic) {
  if (!topic) return [];
  if (topic.cluster < 0) return ["The model cannot read this text."];
  const names = [...new Set([topic.name, topic.subname])].map((name) => name && isolated(name));
  return [topic.outlier ? "It fits no topic well. The nearest: " : "Topic: ", ...joined(names, " › ")];
}

function showProposal() {
  const { answer, tags } = review;
  const own = new Set(tags.map((tag) => tag.toLowerCase()));
  const suggested = (answer.tags ?? []).filter(({ tag }) => !own.has(tag.toLowerCase()));
  const worthReading = suggested.filter((tag, place) => isProposed(tag) || tag.probability >= 0.15 || (!place && !own.size));
  byId("fields").replaceChildren(...Object.entries(answer.fields).map(fieldRow));
  byId("tags").replaceChildren(
    ...tags.map((tag) => tagRow(tag, true, ["already set"])),
    ...worthReading.map((tag) => tagRow(tag.tag, isProposed(tag), reasonsFor(tag))),
  );
  Object.assign(byId("other-tags"), { value: "", hidden: !canDecide() });
  byId("topic").replaceChildren(...topicLine(answer.topic));
}

function proposalAsShown() {
  const fields = [...byId("fields").querySelectorAll("input")].filter((input) => input.value.trim());
  const ticked = [...byId("tags").querySelectorAll(":checked")].map((box) => box.value);
  return {
    fields: Object.fromEntries(fields.map((input) => [input.name, input.value.trim()])),
    tags: [...ticked, ...commaSeparated(byId("other-tags").value)],
  };
}
