"use strict";
// Calls to the server, and what the page says of their outcome.

const { byId, element, button, isolated, counted } = ui;

async function call(method, address, body) {
  const key = sessionStorage.getItem("key");
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await fetch(address, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The server does not answer. Check that it is running, and try again.");
  });
  if (response.status === 401) {
    byId("login").hidden = false;
    byId("key").focus();
    throw new Error(key ? "That API key is wrong." : "");
  }
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error.message);
  return answer;
}

function announce(...parts) {
  byId("done").replaceChildren(...parts);
}

// Steps run one at a time, in the order in which they were asked for, so a slow answer never covers a later one.
let lastStep = Promise.resolve();
let stepsLeft = 0;

function inTurn(step) {
  stepsLeft += 1;
  document.body.ariaBusy = "true";
  lastStep = lastStep
    .then(() => {
      byId("failure").textContent = "";
      return step();
    })
    .catch((error) => {
      byId("failure").textContent = error.message;
    })
    .finally(() => {
      stepsLeft -= 1;
      if (!stepsLeft) document.body.ariaBusy = "false";
    });
}

// A decision is dropped while the page is changing: it would fall on a ticket that nobody has seen.
function unlessBusy(step) {
  if (!stepsLeft) inTurn(step);
}

function onSubmit(id, step) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    inTurn(step);
  });
}
