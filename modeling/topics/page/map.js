"use strict";
// The documents as points on a canvas. Their places are whole numbers from 0 to `data.grid`.

const REACH_PIXELS = 12;
const ZOOM_LIMITS = [0.5, 500];
const WHOLE_MAP = { x: data.grid / 2, y: data.grid / 2, zoom: 1 };
const MAP_REST_MS = 200;

class DocumentMap {
  constructor(frame, { onHover, onClick }) {
    const canvas = frame.querySelector("canvas");
    Object.assign(this, { canvas, painter: new DotPainter(canvas), camera: WHOLE_MAP, rings: new Map() });
    new Gestures(canvas, {
      onMove: (from, to, factor) => {
        onHover(null);
        this.move(from, to, factor);
      },
      onHover: (place) => onHover(place && this.rowAt(place), place),
      onClick: (place) => onClick(this.rowAt(place)),
    });
    new ResizeObserver(() => this.measure() && this.draw()).observe(canvas);
  }

  // Whether the size changed.
  measure() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    if (width === this.width && height === this.height && devicePixelRatio === this.ratio) return false;
    Object.assign(this, { width, height, ratio: devicePixelRatio });
    this.painter.resize(width, height);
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

  // Colour these rows, and leave the others grey. If they are `matches` to look for, labels give way to them.
  show(rows, matches) {
    const shown = new Set(rows);
    Object.assign(this, { rows, matches, others: allRows.filter((row) => !shown.has(row)) });
    this.byGroup = Map.groupBy(rows, (row) => groups.of(row));
    this.labels = new MapLabels(byId("labels"), this.byGroup);

    const [x, y, zoom] = view.map.split(",").map(Number);
    this.camera = zoom > 0 && Number.isFinite(x + y + zoom) ? { x, y, zoom } : WHOLE_MAP;
    this.draw();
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
    this.measure();
    // Dots grow as fewer of them share the view.
    const sizeFor = (count) => Math.min(9, Math.max(1.5, 2.2 * ((this.scale * data.grid) ** 2 / count / 10) ** 0.27));
    const size = this.matches ? Math.min(8, sizeFor(Math.min(4 * this.rows.length, allRows.length))) : sizeFor(Math.max(this.rows.length, allRows.length / 20));
    const grey = { colour: "#a9b1bd", opacity: 0.18, size: sizeFor(allRows.length), places: this.placesInView(this.others) };
    const layers = [...this.byGroup].map(([{ id }, rows]) => ({ colour: colourOf(id), opacity: 0.78, size, places: this.placesInView(rows) }));
    this.painter.paint([grey, ...layers]);

    const outside = layers.reduce((count, { places }) => count - places.length / 2, this.rows.length);
    byId("out-of-view").hidden = !outside || !this.others.length;
    byId("out-of-view").textContent = `${number(outside)} of ${counted(this.rows.length, "match", "matches")} out of view. Show all`;
    this.labels.place(this, this.matches ? layers : []);
    for (const [ring, row] of this.rings) this.mark(ring, row);
  }

  // As x, y, x, y...
  placesInView(rows) {
    const [{ scale }, places] = [this, new Float32Array(2 * rows.length)];
    let end = 0;
    for (const row of rows) {
      const point = this.toPixels(row, scale);
      if (!this.isInView(point)) continue;
      places[end++] = point.left;
      places[end++] = point.top;
    }
    return places.subarray(0, end);
  }

  mark(ring, row) {
    this.rings.set(ring, row);
    ring.hidden = row === null;
    if (row === null) return;
    const { left, top } = this.toPixels(row);
    ring.style.transform = `translate(${left}px, ${top}px)`;
  }
}
