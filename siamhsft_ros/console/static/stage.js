// The canvas: the picture, zoomed and panned, with the target's mark and the pick that is being drawn.

import { element, themed } from "./common.js";
import { drawPick, drawTarget } from "./marks.js";
import { Viewport } from "./viewport.js";

const POINT_VIEW = 0.1; // of the picture's width; what a close-up of a tapped point shows

export class Stage {
  viewport = new Viewport();
  picture = null; // the one that shows
  pick = null; // in fractions of the picture
  #canvas = element("picture");
  #newest = null; #isHeld = false;
  #state = null;
  #isDrawDue = false;

  constructor(onResize) {
    new ResizeObserver(() => {
      this.viewport.area = [this.#canvas.clientWidth || 1, this.#canvas.clientHeight || 1];
      [this.#canvas.width, this.#canvas.height] = this.viewport.area.map((side) => Math.round(side * devicePixelRatio));
      this.#draw();
      onResize();
    }).observe(this.#canvas);
  }

  get isHeld() {
    return this.#isHeld;
  }

  // The picture stands still under a finger, so that a moving target stays where it is being picked.
  set isHeld(isHeld) {
    this.#isHeld = isHeld;
    if (this.#newest) this.show(this.#newest);
  }

  show(picture) {
    const former = new Set([this.#newest, this.picture]);
    this.#newest = picture;
    if (!this.#isHeld) this.picture = picture;
    for (const old of former) if (old !== picture && old !== this.picture) old?.bitmap.close();
    const shape = this.picture.size[0] / this.picture.size[1];
    if (shape !== this.viewport.shape) element("stage").style.setProperty("--shape", (this.viewport.shape = shape));
    this.redraw();
  }

  // The tracker's newest state, or null when it cannot be trusted.
  set state(state) {
    this.#state = state;
    this.redraw();
  }

  redraw() {
    if (!this.#isDrawDue) requestAnimationFrame(() => this.#draw());
    this.#isDrawDue = true;
  }

  // Paints a close-up of a pick on the present picture.
  portray([x, y, width, height], canvas) {
    const { bitmap, region } = this.picture, { shape } = this.viewport, context = canvas.getContext("2d");
    const across = width ? 1.4 * Math.max(width, height / shape) : POINT_VIEW;
    const [left, top] = [x + (width ?? 0) / 2 - across / 2, y + (height ?? 0) / 2 - (across * shape) / 2];
    const [scaleX, scaleY] = [canvas.width / across, canvas.height / (across * shape)];
    context.fillRect(0, 0, canvas.width, canvas.height);
    context.drawImage(bitmap, (region[0] - left) * scaleX, (region[1] - top) * scaleY, region[2] * scaleX, region[3] * scaleY);
  }

  #draw() {
    const { viewport, picture } = this, context = this.#canvas.getContext("2d");
    this.#isDrawDue = false;
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.clearRect(0, 0, ...viewport.area);
    if (!picture) return;
    const view = viewport.boxToScreen(viewport.visible);
    context.fillStyle = themed("--button");
    context.fillRect(...view);
    context.drawImage(picture.bitmap, ...viewport.boxToScreen(picture.region));
    const target = this.#target();
    if (target) drawTarget(context, view, target);
    if (this.pick) drawPick(context, this.pick.length === 2 ? viewport.toScreen(this.pick) : viewport.boxToScreen(this.pick));
  }

  // Places are the picture's own. But state arrives first, and a box is solid only if both say TRACKING.
  #target() {
    const [state, { id, box, expected, size, state: then }] = [this.#state, this.picture];
    if (!state?.id || state.id !== id) return null;
    const [x, y, width, height] = this.viewport.boxToScreen(box.map((pixels, index) => pixels / size[index % 2]));
    const centre = then === "TRACKING" ? [x + width / 2, y + height / 2] : expected && this.viewport.toScreen(expected.map((pixels, axis) => pixels / size[axis]));
    return centre && {
      state: state.state === "TRACKING" ? then : state.state,
      label: state.label,
      unseenSeconds: state.unseen_seconds,
      centre,
      size: [width, height],
    };
  }
}
