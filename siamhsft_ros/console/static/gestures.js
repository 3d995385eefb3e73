// Mouse and touch on the picture. One pointer taps or draws; two fingers, the wheel and the other buttons move the view.

const SLIP = { mouse: 9, touch: 14 }; // CSS pixels that a tap may move
const WHEEL_PIXELS = 400; // of scrolling, for each doubling
const LINE_PIXELS = 33;

const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const middle = (a, b) => [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];

export class Gestures {
  #canvas; #handlers;
  #pointers = new Map();
  #stroke = null; // { from, to, isTap }
  #isMoving = false;

  // handlers: onBegin() says whether a pick may begin, and onStroke(stroke) follows it.
  // onEnd(stroke) gets null if it was cancelled. onMove(factor, from, to) zooms and pans.
  constructor(canvas, handlers) {
    this.#canvas = canvas;
    this.#handlers = handlers;
    canvas.onpointerdown = (event) => this.#press(event);
    canvas.onpointermove = (event) => this.#move(event);
    canvas.onpointerup = (event) => this.#release(event);
    canvas.onpointercancel = (event) => {
      this.#pointers.delete(event.pointerId);
      this.cancel();
    };
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.addEventListener("wheel", (event) => this.#scroll(event), { passive: false });
    // Otherwise a quick drag counts as a fling, and the browser swallows the tap on a button that follows it.
    canvas.addEventListener("touchmove", (event) => event.preventDefault(), { passive: false });
    addEventListener("blur", () => this.cancel());
  }

  // Returns whether a pick was under way.
  cancel() {
    if (!this.#stroke) return false;
    this.#stroke = null;
    this.#handlers.onEnd(null);
    return true;
  }

  #point(event) {
    const { left, top } = this.#canvas.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  #press(event) {
    const point = this.#point(event);
    if (event.isPrimary) this.#pointers.clear();
    this.#canvas.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, point);
    this.cancel();
    this.#isMoving = this.#pointers.size > 1 || event.button !== 0 || event.shiftKey;
    if (!this.#isMoving && this.#handlers.onBegin()) this.#stroke = { from: point, to: point, isTap: true };
  }

  #move(event) {
    const [before, point] = [this.#pointers.get(event.pointerId), this.#point(event)];
    if (!before) return;
    this.#pointers.set(event.pointerId, point);
    const other = [...this.#pointers].find(([id]) => id !== event.pointerId)?.[1];
    if (this.#stroke) {
      const slip = SLIP[event.pointerType] ?? SLIP.touch;
      Object.assign(this.#stroke, { to: point, isTap: distance(this.#stroke.from, point) <= slip });
      this.#handlers.onStroke(this.#stroke);
    } else if (other) {
      const factor = Math.max(distance(point, other), 1) / Math.max(distance(before, other), 1);
      this.#handlers.onMove(factor, middle(before, other), middle(point, other));
    } else if (this.#isMoving) {
      this.#handlers.onMove(1, before, point);
    }
  }

  #release(event) {
    const stroke = this.#stroke;
    if (!this.#pointers.delete(event.pointerId) || !stroke) return;
    this.#stroke = null;
    this.#handlers.onEnd(stroke);
  }

  #scroll(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? LINE_PIXELS : 1);
    if (!this.#stroke) this.#handlers.onMove(2 ** (-pixels / WHEEL_PIXELS), this.#point(event));
  }
}
