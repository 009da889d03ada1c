"use strict";
// A mouse drags and scrolls the map, and two fingers pinch it. One finger is left to scroll the page.

const CLICK_PIXELS = 4;

class Gestures {
  // `onMove(from, to, factor)`: the place under `from` goes to `to`, and the map grows by `factor`.
  constructor(surface, { onMove, onHover, onClick }) {
    Object.assign(this, { surface, onMove, onHover, grip: null, fingers: null, dragged: false });
    surface.addEventListener("pointerdown", (event) => this.press(event));
    surface.addEventListener("pointermove", (event) => this.point(event));
    surface.addEventListener("pointerleave", () => onHover(null));
    surface.addEventListener("lostpointercapture", () => (this.grip = null));
    surface.addEventListener("click", (event) => this.dragged || onClick(this.placeOf(event)));
    surface.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    for (const name of ["touchstart", "touchmove", "touchend", "touchcancel"]) {
      surface.addEventListener(name, (event) => this.touch(event), { passive: false });
    }
  }

  placeOf({ clientX, clientY }) {
    const frame = this.surface.getBoundingClientRect();
    return { left: clientX - frame.left, top: clientY - frame.top };
  }

  press(event) {
    this.dragged = false;
    if (event.pointerType === "touch" || event.button) return;
    this.grip = this.placeOf(event);
    this.surface.setPointerCapture(event.pointerId);
  }

  point(event) {
    if (event.pointerType === "touch") return;
    const place = this.placeOf(event);
    if (!this.grip) {
      this.onHover(place);
    } else if (this.dragged || Math.hypot(place.left - this.grip.left, place.top - this.grip.top) >= CLICK_PIXELS) {
      this.onMove(this.grip, place, 1);
      Object.assign(this, { grip: place, dragged: true });
    }
  }

  wheel(event) {
    const pageScrolls = document.documentElement.scrollHeight > innerHeight + 1;
    if (pageScrolls && !event.ctrlKey) return;
    event.preventDefault();
    const pixels = Math.max(-100, Math.min(100, event.deltaY * (event.deltaMode ? 30 : 1)));
    this.onMove(this.placeOf(event), this.placeOf(event), 2 ** (-pixels / 300));
  }

  touch(event) {
    const before = this.fingers;
    this.fingers = null;
    if (event.targetTouches.length !== 2) return;
    if (event.cancelable) event.preventDefault();
    const [a, b] = [...event.targetTouches].map((finger) => this.placeOf(finger));
    const gap = Math.hypot(a.left - b.left, a.top - b.top) || 1;
    this.fingers = { left: (a.left + b.left) / 2, top: (a.top + b.top) / 2, gap };
    if (before) this.onMove(before, this.fingers, gap / before.gap);
  }
}
