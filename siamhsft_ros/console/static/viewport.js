// Zoom and pan: where the picture lies on the canvas. Places in the picture are fractions of its width and height.

import { clamp } from "./common.js";

const MOST_ZOOM = 12;
const MARGIN = 0.08; // of the visible part, asked for on each side so that a small pan shows no gap

export class Viewport {
  zoom = 1;
  area = [1, 1]; // the canvas, in CSS pixels
  shape = 16 / 9; // the picture's width over its height
  #centre = [0.5, 0.5];

  // Of the whole picture, in CSS pixels.
  get size() {
    const width = this.zoom * Math.min(this.area[0], this.area[1] * this.shape);
    return [width, width / this.shape];
  }

  // The part of the picture that shows, as x, y, width, height.
  get visible() {
    const [width, height] = this.size.map((side, axis) => Math.min(this.area[axis] / side, 1));
    const [x, y] = [width, height].map((part, axis) => clamp(this.#centre[axis] - part / 2, 0, 1 - part));
    return [x, y, width, height];
  }

  // What to ask the server for.
  get wish() {
    const [x, y, width, height] = this.visible;
    const [left, top] = [x - MARGIN * width, y - MARGIN * height].map((edge) => clamp(edge, 0, 1));
    const [right, bottom] = [x + (1 + MARGIN) * width, y + (1 + MARGIN) * height].map((edge) => clamp(edge, 0, 1));
    const pixels = (right - left) * this.size[0] * Math.min(devicePixelRatio, 2);
    return { region: [left, top, right - left, bottom - top], width: clamp(Math.ceil(pixels), 1, 8192) };
  }

  toScreen(place) {
    const middle = this.#middle;
    return place.map((fraction, axis) => this.area[axis] / 2 + (fraction - middle[axis]) * this.size[axis]);
  }

  toPicture(point) {
    const middle = this.#middle;
    return point.map((pixels, axis) => middle[axis] + (pixels - this.area[axis] / 2) / this.size[axis]);
  }

  boxToScreen([x, y, width, height]) {
    return [...this.toScreen([x, y]), width * this.size[0], height * this.size[1]];
  }

  // Zooms by the factor, and brings what was under one point of the screen to another.
  move(factor, from = this.area.map((side) => side / 2), to = from) {
    const place = this.toPicture(from);
    this.zoom = clamp(this.zoom * factor, 1, MOST_ZOOM);
    this.#centre = place.map((fraction, axis) => fraction - (to[axis] - this.area[axis] / 2) / this.size[axis]);
  }

  get #middle() {
    const [x, y, width, height] = this.visible;
    return [x + width / 2, y + height / 2];
  }
}
