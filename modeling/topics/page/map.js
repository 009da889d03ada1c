"use strict";
// The documents as points on a canvas. Their places are whole numbers from 0 to `data.grid`.

const MOST_ROUND_POINTS = 12_000; // squares are drawn several times as fast, and small ones look the same
const REACH_PIXELS = 12;
const ZOOM_LIMITS = [0.5, 500];
const WHOLE_MAP = { x: data.grid / 2, y: data.grid / 2, zoom: 1 };
const MAP_REST_MS = 200;

class DocumentMap {
  constructor(frame, { onHover, onClick }) {
    const canvas = frame.querySelector("canvas");
    Object.assign(this, { canvas, camera: WHOLE_MAP, rows: [], others: [], layers: [], labels: [], rings: new Map() });
    new Gestures(canvas, {
      onMove: (from, to, factor) => {
        onHover(null);
        this.move(from, to, factor);
      },
      onHover: (place) => onHover(place && this.rowAt(place), place),
      onClick: (place) => onClick(this.rowAt(place)),
    });
    this.measure();
    new ResizeObserver(() => this.measure() && this.draw()).observe(canvas);
  }

  // Whether the size changed.
  measure() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    if (width === this.width && height === this.height) return false;
    Object.assign(this, { width, height });
    Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    return true;
  }

  get scale() {
    return (0.92 * this.camera.zoom * Math.min(this.width, this.height)) / data.grid;
  }

  toPixels(row, scale = this.scale) {
    const left = this.width / 2 + (data.x[row] - this.camera.x) * scale;
    return { left, top: this.height / 2 + (data.y[row] - this.camera.y) * scale };
  }

  isInView({ left, top }) {
    return left >= 0 && left <= this.width && top >= 0 && top <= this.height;
  }

  rowAt({ left, top }) {
    const { scale } = this;
    let [found, least] = [null, REACH_PIXELS ** 2];
    for (const row of this.rows) {
      const point = this.toPixels(row, scale);
      const distance = (point.left - left) ** 2 + (point.top - top) ** 2;
      if (distance < least) [found, least] = [row, distance];
    }
    return found;
  }

  // Colour these rows, and leave the others grey. The rows of one group are labelled by their sub-groups.
  show(rows) {
    const shown = new Set(rows);
    this.rows = rows;
    this.others = allRows.filter((row) => !shown.has(row));
    this.layers = [...Map.groupBy(rows, (row) => data.group[row])];
    const [parts, names] = this.layers.length === 1
      ? [[...Map.groupBy(rows, (row) => data.sub[row])], subgroupById]
      : [[...this.layers], groupById];
    this.labels = parts.sort((a, b) => b[1].length - a[1].length).map(([id, own]) => ({
      node: coloured(element("div", "label", isolated(names.get(id).name.split(", ", 2).join(", "))), data.group[own[0]]),
      row: this.densest(own),
    }));
    byId("labels").replaceChildren(...this.labels.map(({ node }) => node));

    const [x, y, zoom] = view.map.split(",").map(Number);
    this.camera = zoom > 0 && Number.isFinite(x + y + zoom) ? { x, y, zoom } : WHOLE_MAP;
    this.measure();
    this.draw();
  }

  // The member in the thickest part of a group: the mean of a group in two patches would lie in neither.
  densest(rows) {
    const sample = rows.slice(0, 100);
    const distance = (a, b) => Math.hypot(data.x[a] - data.x[b], data.y[a] - data.y[b]);
    const remoteness = sample.map((a) => sample.reduce((sum, b) => sum + Math.sqrt(distance(a, b)), 0));
    return sample[remoteness.indexOf(Math.min(...remoteness))];
  }

  move(from, to, factor) {
    const { camera, scale } = this;
    const zoom = Math.max(ZOOM_LIMITS[0], Math.min(ZOOM_LIMITS[1], camera.zoom * factor));
    const shift = (a, b, size) => (a - size / 2) / scale - (b - size / 2) / ((scale * zoom) / camera.zoom);
    this.look({ x: camera.x + shift(from.left, to.left, this.width), y: camera.y + shift(from.top, to.top, this.height), zoom });
  }

  zoom(factor) {
    const middle = { left: this.width / 2, top: this.height / 2 };
    this.move(middle, middle, factor);
  }

  look(camera) {
    this.camera = camera;
    view.map = camera === WHOLE_MAP ? "" : [camera.x.toFixed(1), camera.y.toFixed(1), camera.zoom.toFixed(3)].join();
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.draw());
    clearTimeout(this.rest);
    this.rest = setTimeout(() => remember({}), MAP_REST_MS); // browsers limit how often the address may change
  }

  draw() {
    const pen = this.canvas.getContext("2d");
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, this.width, this.height);
    // Points grow as fewer of them share the view.
    const size = (count) => Math.min(9, Math.max(1.5, 2.2 * ((this.scale * data.grid) ** 2 / count / 10) ** 0.27));
    this.drawPoints(pen, this.others, "#a9b1bd", 0.18, size(allRows.length));
    const shownSize = size(Math.max(this.rows.length, allRows.length / 20));
    let outside = this.rows.length;
    for (const [group, rows] of this.layers) outside -= this.drawPoints(pen, rows, colourOf(group), 0.78, shownSize);

    byId("out-of-view").hidden = !outside || !this.others.length;
    byId("out-of-view").textContent = `${number(outside)} of ${counted(this.rows.length, "match", "matches")} out of view. Show all`;
    this.placeLabels();
    for (const [ring, row] of this.rings) this.mark(ring, row);
  }

  // Returns how many of them are in view.
  drawPoints(pen, rows, colour, opacity, size) {
    const { scale } = this;
    const round = allRows.length / this.camera.zoom ** 2 < MOST_ROUND_POINTS || size > 4;
    Object.assign(pen, { fillStyle: colour, globalAlpha: opacity });
    let drawn = 0;
    for (const row of rows) {
      const point = this.toPixels(row, scale);
      if (!this.isInView(point)) continue;
      drawn += 1;
      if (round) {
        pen.beginPath();
        pen.arc(point.left, point.top, size / 2, 0, 2 * Math.PI);
        pen.fill();
      } else {
        pen.fillRect(point.left - size / 2, point.top - size / 2, size, size);
      }
    }
    return drawn;
  }

  mark(ring, row) {
    this.rings.set(ring, row);
    ring.hidden = row === null;
    if (row === null) return;
    const { left, top } = this.toPixels(row);
    ring.style.transform = `translate(${left}px, ${top}px)`;
  }

  // Larger groups are labelled first. A label that finds no free place waits for a closer zoom.
  placeLabels() {
    const taken = [{ x: this.width - 200, y: 22, w: 200 }]; // the zoom buttons
    const isFree = (box) => taken.every((o) => box.x > o.x + o.w || o.x > box.x + box.w || Math.abs(box.y - o.y) > box.h);
    const sizes = this.labels.map(({ node }) => ({ w: node.offsetWidth, h: node.offsetHeight }));
    this.labels.forEach(({ node, row }, n) => {
      const [{ w, h }, point] = [sizes[n], this.toPixels(row)];
      const x = Math.max(4, Math.min(point.left - w / 2, this.width - w - 4));
      const box = this.isInView(point) && [-0.5, -1.3, 0.3].map((shift) => ({ x, y: point.top + shift * h, w, h })).find(isFree);
      node.style.visibility = box ? "visible" : "hidden";
      if (!box) return;
      taken.push(box);
      node.style.transform = `translate(${Math.round(box.x)}px, ${Math.round(box.y)}px)`;
    });
  }
}
