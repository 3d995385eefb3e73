// The live picture, and dragging a box on it.

const SMALLEST_DRAG = 4; // screen pixels; less is a stray tap
const LONGEST_HOLD = 1500; // ms; the tracker remembers frames for only a little longer

export class Picture {
  #canvas; #selection; #onSelect;
  #stamp = null;
  #drag = null;
  enabled = false;

  constructor(canvas, selection, onSelect) {
    this.#canvas = canvas;
    this.#selection = selection;
    this.#onSelect = onSelect;
    canvas.onpointerdown = (event) => this.#begin(event);
    canvas.onpointermove = (event) => this.#move(event);
    canvas.onpointerup = (event) => this.#finish(event);
    canvas.onpointercancel = () => this.cancelDrag();
  }

  // The picture stands still while a box is dragged, so that a moving target stays inside it.
  show(bitmap, stamp) {
    if (this.#drag && performance.now() - this.#drag.heldSince < LONGEST_HOLD) return;
    const canvas = this.#canvas;
    if (canvas.width !== bitmap.width || canvas.height !== bitmap.height) {
      [canvas.width, canvas.height] = [bitmap.width, bitmap.height];
    }
    canvas.getContext("2d").drawImage(bitmap, 0, 0);
    this.#stamp = stamp;
  }

  // Returns whether there was a drag to cancel.
  cancelDrag() {
    const dragging = this.#drag !== null;
    this.#drag = null;
    this.#selection.hidden = true;
    return dragging;
  }

  #begin(event) {
    if (!this.enabled || !this.#stamp || event.button !== 0 || !event.isPrimary) return;
    this.#canvas.setPointerCapture(event.pointerId);
    this.#drag = { x: event.clientX, y: event.clientY, heldSince: performance.now() };
  }

  #dragged(event) {
    const { x, y } = this.#drag;
    return [Math.min(x, event.clientX), Math.min(y, event.clientY), Math.abs(x - event.clientX), Math.abs(y - event.clientY)];
  }

  #move(event) {
    if (!this.#drag || !event.isPrimary) return;
    const [left, top, width, height] = this.#dragged(event).map((value) => `${value}px`);
    Object.assign(this.#selection.style, { left, top, width, height });
    this.#selection.hidden = false;
  }

  #finish(event) {
    if (!this.#drag || !event.isPrimary) return;
    const [left, top, width, height] = this.#dragged(event);
    this.cancelDrag();
    if (Math.min(width, height) < SMALLEST_DRAG) return;
    const canvas = this.#canvas, area = canvas.getBoundingClientRect();
    const scale = Math.min(area.width / canvas.width, area.height / canvas.height);
    const x = (left - area.left - area.width / 2) / scale + canvas.width / 2;
    const y = (top - area.top - area.height / 2) / scale + canvas.height / 2;
    this.#onSelect([x, y, width / scale, height / scale], this.#stamp);
  }
}
