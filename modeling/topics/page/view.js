"use strict";
// What the reader has chosen. It lives in the address, so that a link or a reload restores it.

const NO_FILTERS = { q: "", tagged: "", tag: [], group: [], sub: [], rising: "", from: "", to: "", where: [], outliers: "" };
const FIRST_VIEW = { ...NO_FILTERS, by: "", doc: "", map: "", edit: [] };
const view = {};

function readAddress() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  for (const [name, empty] of Object.entries(FIRST_VIEW)) {
    view[name] = Array.isArray(empty) ? parameters.getAll(name) : (parameters.get(name) ?? "");
  }
  for (const name of ["group", "sub"]) view[name] = view[name].map(Number);
}

// Change the view without redrawing it.
function remember(changes) {
  Object.assign(view, changes);
  const pairs = Object.entries(view).flatMap(([name, value]) => [value].flat().map((item) => [name, item]));
  history.replaceState(null, "", `#${new URLSearchParams(pairs.filter(([, item]) => item !== ""))}`);
}

// Change the filters, and redraw.
function change(changes) {
  remember({ doc: "", ...changes });
  dispatchEvent(new Event("viewchange"));
}
