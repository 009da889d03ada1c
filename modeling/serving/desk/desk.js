"use strict";
// The start, and the keys.

const REFRESH_MS = 30_000;

async function start() {
  setup = await call("GET", "desk/setup");
  byId("login").hidden = true;
  byId("views").hidden = !setup.index;
  byId("show-queue").hidden = !setup.queue;
  byId("known-tags").replaceChildren(...options(setup.tags));
  byId("column").replaceChildren(new Option("any", ""), ...options(setup.columns));
  if (!view) await showView(setup.queue ? "queue" : "paste");
}

// A key presses the button that names it, if that is on show.
function pressShortcut(event) {
  if (event.key === "Escape" && review) return byId("title").focus();
  const isTyping = event.target.matches("textarea, select, input:not([type=checkbox])");
  if (isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  // On a Cyrillic or a Hebrew keyboard, a key goes by its place.
  const key = /^[ -~]$/.test(event.key) ? event.key.toUpperCase() : event.code.replace("Key", "");
  const target = [...document.querySelectorAll("[aria-keyshortcuts]")].find((node) => node.ariaKeyShortcuts === key);
  if (!target?.checkVisibility()) return;
  event.preventDefault();
  target.click();
}

// New tickets join the list, unless someone is in it.
async function refreshQueue() {
  if (view !== "queue" || stepsLeft || document.hidden || byId("queue").contains(document.activeElement)) return;
  await loadQueue();
  markCurrent(byId("tickets"), review?.ticket.id);
}

onSubmit("login", () => {
  sessionStorage.setItem("key", byId("key").value.trim());
  byId("login").reset();
  return start();
});
for (const name of VIEWS) byId(`show-${name}`).addEventListener("click", () => inTurn(() => showView(name)));
document.addEventListener("keydown", pressShortcut);
setInterval(() => refreshQueue().catch(() => {}), REFRESH_MS); // the next step that a person takes tells of a failure

showActions();
inTurn(start);
