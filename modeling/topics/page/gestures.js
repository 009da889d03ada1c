"use strict";

const CLICK_PIXELS = 4;
const WHEEL_REST_MS = 150;

// Dragging and scrolling only move the finished picture, which costs the same for any number of points.
// `redraw({ left, top, scale })` is called once, when the gesture ends.
class Gestures {
  constructor(picture, { onMove, redraw }) {
    Object.assign(this, { picture, onMove, redraw, view: null, grip: null, dragged: false });
    picture.addEventListener("pointerdown", (event) => {
      this.grip = event.button ? null : event;
      this.dragged = false;
    });
    addEventListener("pointermove", (event) => this.drag(event));
    for (const name of ["pointerup", "pointercancel"]) addEventListener(name, () => this.finish());
    picture.parentElement.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
  }

  drag(event) {
    if (!this.grip) return;
    const [right, down] = [event.clientX - this.grip.clientX, event.clientY - this.grip.clientY];
    if (!this.dragged && Math.hypot(right, down) < CLICK_PIXELS) return;
    Object.assign(this, { grip: event, dragged: true });
    this.move(right, down, 1);
  }

  wheel(event) {
    event.preventDefault();
    const frame = this.picture.parentElement.getBoundingClientRect();
    const factor = 2 ** (-Math.max(-100, Math.min(100, event.deltaY * (event.deltaMode ? 30 : 1))) / 300);
    this.move((event.clientX - frame.left) * (1 - factor), (event.clientY - frame.top) * (1 - factor), factor);
    this.rest = setTimeout(() => this.finish(), WHEEL_REST_MS);
  }

  move(right, down, factor) {
    clearTimeout(this.rest);
    const { left, top, scale } = this.view ?? { left: 0, top: 0, scale: 1 };
    const view = (this.view = { left: left * factor + right, top: top * factor + down, scale: scale * factor });
    this.picture.style.transform = `translate(${view.left}px, ${view.top}px) scale(${view.scale})`;
    this.picture.style.pointerEvents = "none";
    this.onMove();
  }

  finish() {
    const { view } = this;
    this.view = this.grip = null;
    if (!view) return;
    this.picture.style.transform = this.picture.style.pointerEvents = "";
    this.redraw(view);
  }
}
