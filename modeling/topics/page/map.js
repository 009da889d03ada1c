"use strict";

const MOST_SVG_POINTS = 1500;

// plotly draws the points and finds the one under the mouse. It is given numbers only, since it reads markup in any text.
class DocumentMap {
  constructor(plot, overlay, { x, y, group, colours, labels, onHover, onClick }) {
    Object.assign(this, { plot, overlay, x, y, group, colours, labels, onHover, onClick });
    this.all = x.map((_, row) => row);
    const needsWebGl = x.length > MOST_SVG_POINTS;
    this.type = needsWebGl && document.createElement("canvas").getContext("webgl") ? "scattergl" : "scatter";
    this.pinMark = Object.assign(document.createElement("div"), { className: "pin", hidden: true });
    this.pinned = null;
    this.centres = [];
    overlay.append(...labels, this.pinMark);
  }

  async start() {
    const layout = {
      ...this.axesAround(this.all),
      margin: { l: 0, r: 0, t: 0, b: 0 },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      showlegend: false,
      dragmode: false,
      hovermode: "closest",
      hoverdistance: 8,
    };
    const config = { scrollZoom: false, displayModeBar: false, responsive: true, doubleClick: false, showTips: false };
    // plotly's default draws four times the pixels that an ordinary screen shows.
    await Plotly.newPlot(this.plot, [], layout, { ...config, plotGlPixelRatio: devicePixelRatio });
    const gestures = new Gestures(this.plot, {
      onMove: () => {
        this.overlay.style.opacity = 0;
        this.onHover(null);
      },
      redraw: (view) => this.follow(view),
    });
    const rowOf = ({ points }) => this.rowsOfTrace[points[0].curveNumber][points[0].pointNumber];
    this.plot.on("plotly_hover", (event) => this.onHover(rowOf(event), this.toPixels(rowOf(event))));
    this.plot.on("plotly_unhover", () => this.onHover(null));
    this.plot.on("plotly_click", (event) => gestures.dragged || this.onClick(rowOf(event)));
    this.plot.on("plotly_doubleclick", () => gestures.dragged || this.fit(this.all));
    this.plot.on("plotly_relayout", () => this.resizePoints());
    this.plot.on("plotly_afterplot", () => this.placeOverlay());
  }

  // Colour these rows, and leave the others grey.
  show(rows) {
    const shown = new Set(rows);
    const members = this.colours.map(() => []);
    for (const row of rows) members[this.group[row]].push(row);
    this.rowsOfTrace = [this.all.filter((row) => !shown.has(row)), ...members];
    this.centres = members.map((own) => (own.length ? this.densest(own) : null));
    this.shownCount = rows.length;
    this.sizes = this.pointSizes();
    const traces = this.rowsOfTrace.map((own, number) => ({
      type: this.type,
      mode: "markers",
      x: Float32Array.from(own, (row) => this.x[row]),
      y: Float32Array.from(own, (row) => this.y[row]),
      hoverinfo: number ? "none" : "skip",
      marker: { color: this.colours[number - 1] ?? "#a9b1bd", opacity: number ? 0.78 : 0.13, size: this.sizes[number] },
    }));
    return Plotly.react(this.plot, traces, this.plot.layout);
  }

  // Points grow as fewer of them share the view.
  pointSizes() {
    const [low, high] = this.plot.layout.yaxis.range;
    const [wholeLow, wholeHigh] = this.axesAround(this.all).yaxis.range;
    const zoom = (wholeHigh - wholeLow) / (high - low);
    const size = (count) => Math.round(Math.min(9, Math.max(2, 55 * (zoom ** 2 / count) ** 0.27)));
    return [size(this.all.length), ...this.colours.map(() => size(Math.max(this.shownCount, this.all.length / 20)))];
  }

  resizePoints() {
    const sizes = this.pointSizes();
    if (String(sizes) !== String(this.sizes)) Plotly.restyle(this.plot, { "marker.size": (this.sizes = sizes) });
    this.placeOverlay();
  }

  // The member in the thickest part of a group: the mean of a group in two patches would lie in neither.
  densest(rows) {
    const step = Math.ceil(rows.length / 150);
    const sample = rows.filter((_, index) => index % step === 0);
    const distance = (a, b) => (this.x[a] - this.x[b]) ** 2 + (this.y[a] - this.y[b]) ** 2;
    const remoteness = sample.map((a) => sample.reduce((sum, b) => sum + distance(a, b) ** 0.25, 0));
    return sample[remoteness.indexOf(Math.min(...remoteness))];
  }

  axesAround(rows) {
    const extent = (values) => rows.reduce(([a, b], r) => [Math.min(a, values[r]), Math.max(b, values[r])], [Infinity, 0]);
    const [[left, right], [bottom, top]] = [extent(this.x), extent(this.y)];
    const { clientWidth: width, clientHeight: height } = this.plot;
    const perPixel = 1.16 * Math.max((right - left || 1) / width, (top - bottom || 1) / height);
    const axis = (middle, pixels) => ({ visible: false, range: [-0.5, 0.5].map((s) => middle + s * pixels * perPixel) });
    return { xaxis: axis((left + right) / 2, width), yaxis: { ...axis((bottom + top) / 2, height), scaleanchor: "x" } };
  }

  fit(rows) {
    return Plotly.relayout(this.plot, this.axesAround(rows));
  }

  zoom(factor) {
    const scaled = ([low, high]) => [-1, 1].map((side) => (low + high + (side * (high - low)) / factor) / 2);
    const { xaxis, yaxis } = this.plot.layout;
    return Plotly.relayout(this.plot, { "xaxis.range": scaled(xaxis.range), "yaxis.range": scaled(yaxis.range) });
  }

  // Show what is in the frame once the picture has been moved and scaled by `view`.
  follow({ left, top, scale }) {
    const { xaxis, yaxis } = this.plot.layout;
    const seen = ([start, end], shift) => [0, 1].map((edge) => start + ((edge - shift) / scale) * (end - start));
    return Plotly.relayout(this.plot, {
      "xaxis.range": seen(xaxis.range, left / this.plot.clientWidth),
      "yaxis.range": seen([...yaxis.range].reverse(), top / this.plot.clientHeight).reverse(),
    });
  }

  pin(row) {
    this.pinned = row;
    this.placeOverlay();
  }

  toPixels(row) {
    const share = (value, [low, high]) => (value - low) / (high - low);
    return {
      left: share(this.x[row], this.plot.layout.xaxis.range) * this.plot.clientWidth,
      top: (1 - share(this.y[row], this.plot.layout.yaxis.range)) * this.plot.clientHeight,
    };
  }

  // Larger groups are labelled first. A label that finds no free place waits for a closer zoom.
  placeOverlay() {
    const { clientWidth, clientHeight } = this.plot;
    const taken = [];
    const isFree = (box) => taken.every((o) => box.x > o.x + o.w || o.x > box.x + box.w || Math.abs(box.y - o.y) > box.h);
    const sizes = this.labels.map((label) => ({ w: label.offsetWidth, h: label.offsetHeight }));
    this.labels.forEach((label, number) => {
      const { w, h } = sizes[number];
      const { left, top } = this.toPixels(this.centres[number]);
      const inView = left >= 0 && left <= clientWidth && top >= 0 && top <= clientHeight;
      const x = Math.max(4, Math.min(left - w / 2, clientWidth - w - 4));
      const box = inView && [-1.3, 0.3, -2.3].map((shift) => ({ x, y: top + shift * h, w, h })).find(isFree);
      label.style.visibility = box ? "visible" : "hidden";
      if (!box) return;
      taken.push(box);
      label.style.transform = `translate(${Math.round(box.x)}px, ${Math.round(box.y)}px)`;
    });
    this.pinMark.hidden = this.pinned === null;
    const { left, top } = this.toPixels(this.pinned);
    this.pinMark.style.transform = `translate(${left}px, ${top}px)`;
    this.overlay.style.opacity = 1;
  }
}
