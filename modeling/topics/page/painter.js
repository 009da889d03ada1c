"use strict";
// Paints round dots straight into pixels. A canvas's own shapes take too long for 100,000 dots in every frame.

class DotPainter {
  constructor(canvas) {
    Object.assign(this, { canvas, pen: canvas.getContext("2d") });
  }

  resize(width, height) {
    const [columns, lines] = [width, height].map((length) => Math.max(1, Math.round(length * devicePixelRatio)));
    Object.assign(this.canvas, { width: columns, height: lines });
    this.image = this.pen.createImageData(columns, lines);
  }

  // `layers` lie one over another. Each has a `colour`, an `opacity`, a dot's `size`, and `places` as x, y, x, y...
  paint(layers) {
    this.image.data.fill(0);
    for (const layer of layers) this.paintLayer(layer);
    this.pen.putImageData(this.image, 0, 0);
  }

  paintLayer({ colour, opacity, size, places }) {
    const { data: pixels, width, height } = this.image;
    const ratio = devicePixelRatio;
    const { reach, offsets, covers } = this.dot((size * ratio) / 2, opacity);
    this.pen.fillStyle = colour; // which gives any colour back as #rrggbb
    const [red, green, blue] = this.pen.fillStyle.match(/\w\w/g).map((hex) => parseInt(hex, 16));
    for (let n = 0; n < places.length; n += 2) {
      const x = Math.floor(places[n] * ratio);
      const y = Math.floor(places[n + 1] * ratio);
      if (x < reach || y < reach || x >= width - reach || y >= height - reach) continue;
      for (let part = 0; part < offsets.length; part += 1) {
        const at = 4 * (y * width + x + offsets[part]);
        const alpha = covers[part] + (pixels[at + 3] / 255) * (1 - covers[part]);
        const weight = covers[part] / alpha;
        pixels[at] += weight * (red - pixels[at]);
        pixels[at + 1] += weight * (green - pixels[at + 1]);
        pixels[at + 2] += weight * (blue - pixels[at + 2]);
        pixels[at + 3] = 255 * alpha;
      }
    }
  }

  // The pixels of one dot, from its middle, and how far it covers each.
  dot(radius, opacity) {
    const [reach, offsets, covers] = [Math.ceil(radius), [], []];
    for (let y = -reach; y <= reach; y += 1) {
      for (let x = -reach; x <= reach; x += 1) {
        const cover = Math.min(1, radius + 0.5 - Math.hypot(x, y));
        if (cover < 0.1) continue;
        offsets.push(y * this.image.width + x);
        covers.push(cover * opacity);
      }
    }
    return { reach, offsets, covers };
  }
}
