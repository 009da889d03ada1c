"use strict";
// The names on the map. Larger groups are labelled first, and a label that finds no free place waits for a closer zoom.

const CELL_PIXELS = 4;
const CLEARANCE_PIXELS = 6; // between a label and the middle of a dot that it must leave in sight
const ZOOM_BUTTONS = { width: 200, height: 48 };
// Where a label is tried, in its own widths and heights from its group's thickest part.
const CLOSE_SHIFTS = [[0, 0], [0, -1], [0, 1]];
const WIDE_SHIFTS = [0, -1, 1, -2, 2, -3, 3, -4, 4].flatMap((y) => [[0, y], [0.6, y], [-0.6, y]]);

// The member in the thickest part of a group: the mean of a group in two patches would lie in neither.
function densest(rows) {
  const sample = rows.slice(0, 100);
  const distance = (a, b) => Math.hypot(data.x[a] - data.x[b], data.y[a] - data.y[b]);
  const remoteness = sample.map((a) => sample.reduce((sum, b) => sum + Math.sqrt(distance(a, b)), 0));
  return sample[remoteness.indexOf(Math.min(...remoteness))];
}

// Which parts of the map are taken.
class Room {
  constructor(width, height) {
    this.columns = Math.ceil(width / CELL_PIXELS) + 1;
    this.taken = new Uint8Array(this.columns * (Math.ceil(height / CELL_PIXELS) + 1));
  }

  cellAt(x, y) {
    return Math.floor(y / CELL_PIXELS) * this.columns + Math.floor(x / CELL_PIXELS);
  }

  // The first cell of each line of a box, and the one after its last.
  *lines({ x, y, width, height }, margin = 0) {
    for (let top = Math.max(0, y - margin); top < y + height + margin + CELL_PIXELS; top += CELL_PIXELS) {
      yield [this.cellAt(Math.max(0, x - margin), top), this.cellAt(x + width + margin, top) + 1];
    }
  }

  take(box) {
    for (const [start, end] of this.lines(box)) this.taken.fill(1, start, end);
  }

  takeDots(places) {
    for (let n = 0; n < places.length; n += 2) this.taken[this.cellAt(places[n], places[n + 1])] = 1;
  }

  isFree(box, margin) {
    return [...this.lines(box, margin)].every(([start, end]) => !this.taken.subarray(start, end).includes(1));
  }
}

class MapLabels {
  // `byGroup` holds the shown rows of each group. Those of a single group are labelled by their sub-groups.
  constructor(frame, byGroup) {
    const parts = byGroup.size === 1 ? Map.groupBy([...byGroup.values()][0], (row) => groups.subOf(row)) : byGroup;
    this.labels = [...parts].sort((a, b) => b[1].length - a[1].length).map(([{ name }, rows]) => ({
      node: coloured(element("div", "label", isolated(name.split(", ", 2).join(", "))), groups.of(rows[0]).id),
      row: densest(rows),
    }));
    frame.replaceChildren(...this.labels.map(({ node }) => node));
  }

  // No label covers a dot of the layers `inSight`.
  place(map, inSight) {
    const room = new Room(map.width, map.height);
    room.take({ x: map.width - ZOOM_BUTTONS.width, y: 0, ...ZOOM_BUTTONS });
    for (const { places } of inSight) room.takeDots(places);
    const [shifts, margin] = inSight.length ? [WIDE_SHIFTS, CLEARANCE_PIXELS] : [CLOSE_SHIFTS, 0];
    const sizes = this.labels.map(({ node }) => ({ width: node.offsetWidth, height: node.offsetHeight }));
    const within = (middle, length, limit) => Math.round(Math.max(0, Math.min(middle - length / 2, limit - length)));

    this.labels.forEach(({ node, row }, n) => {
      const [{ width, height }, point] = [sizes[n], map.toPixels(row)];
      const boxAt = ([across, down]) => ({
        x: within(point.left + across * width, width, map.width),
        y: within(point.top + down * height, height, map.height),
        width,
        height,
      });
      const box = map.isInView(point) && shifts.map(boxAt).find((tried) => room.isFree(tried, margin));
      node.style.visibility = box ? "visible" : "hidden";
      if (!box) return;
      room.take(box);
      node.style.transform = `translate(${box.x}px, ${box.y}px)`;
    });
  }
}
