// Range, speed, and a plan view of the aircraft, the target and its trail. Places are in metres, with y up.

import { element, now, themed, write } from "./common.js";

const TRAIL_SECONDS = 60;
const TRAIL_GAP_SECONDS = 1; // the line is broken where the target was unseen for longer
const LEAST_SPAN = 30; // metres across the plan
const MARGIN = 44; // canvas pixels
const COURSE_LENGTH = 36; // canvas pixels

const metres = (length) => (length < 1000 ? `${length.toFixed(0)} m` : `${(length / 1000).toFixed(1)} km`);

// The longest of 1, 2, 5, 10, 20… that is no longer.
function roundLength(most) {
  const power = 10 ** Math.floor(Math.log10(most));
  return power * [5, 2, 1].find((digit) => digit * power <= most);
}

export class GroundPanel {
  #trail = [];
  #lastState = null;
  #hasHadGround = false; // for this target; the panel then stays, so that it does not come and go

  show(state, isLive) {
    if (state && state !== this.#lastState) this.#note(state);
    element("ground").hidden = !this.#hasHadGround;
    if (!this.#hasHadGround) return;
    const ground = isLive ? state.ground : null, velocity = ground?.velocity;
    write("range", ground ? `${ground.target ? "" : "≈ "}${metres(ground.range)}` : "–");
    write("speed", velocity ? `${Math.hypot(...velocity).toFixed(1)} m/s` : "–");
    this.#draw(ground);
  }

  #note(state) {
    if (state.id !== this.#lastState?.id) [this.#trail, this.#hasHadGround] = [[], false];
    this.#lastState = state;
    this.#hasHadGround ||= !!state.ground;
    this.#trail = this.#trail.filter(({ time }) => now() - time < TRAIL_SECONDS);
    if (state.ground?.target) this.#trail.push({ time: now(), place: state.ground.target });
  }

  #draw(ground) {
    const canvas = element("plan"), context = canvas.getContext("2d"), side = canvas.width;
    const places = [...this.#trail.map(({ place }) => place), ...(ground ? [ground.aircraft] : [])];
    context.clearRect(0, 0, side, side);
    if (!places.length) return;
    const [lows, highs] = [Math.min, Math.max].map((end) => [0, 1].map((axis) => end(...places.map((place) => place[axis]))));
    const scale = (side - 2 * MARGIN) / Math.max(highs[0] - lows[0], highs[1] - lows[1], LEAST_SPAN);
    const onPlan = ([x, y]) => [side / 2 + scale * (x - (lows[0] + highs[0]) / 2), side / 2 - scale * (y - (lows[1] + highs[1]) / 2)];
    Object.assign(context, { strokeStyle: themed("--quiet"), fillStyle: themed("--ink"), lineWidth: 4, lineJoin: "round" });
    this.#drawTrail(context, onPlan);
    drawScaleBar(context, scale, side);
    context.strokeStyle = themed("--ink");
    if (ground) drawAircraft(context, onPlan(ground.aircraft));
    if (this.#trail.length) drawTarget(context, onPlan(this.#trail.at(-1).place), ground);
  }

  #drawTrail(context, onPlan) {
    context.beginPath();
    this.#trail.forEach(({ time, place }, index) => {
      if (time - this.#trail[index - 1]?.time < TRAIL_GAP_SECONDS) context.lineTo(...onPlan(place));
      else context.moveTo(...onPlan(place));
    });
    context.stroke();
  }
}

function drawScaleBar(context, scale, side) {
  const length = roundLength((0.4 * side) / scale);
  context.font = "22px system-ui, sans-serif";
  context.fillRect(10, side - 18, length * scale, 3);
  context.fillText(metres(length), 18 + length * scale, side - 9);
}

// Four rotors.
function drawAircraft(context, [x, y]) {
  for (const [dx, dy] of [[-9, -9], [9, -9], [-9, 9], [9, 9]]) {
    context.beginPath();
    context.moveTo(x, y);
    context.arc(x + dx, y + dy, 5, 0, 2 * Math.PI);
    context.stroke();
  }
}

// Solid, with its course, while it is seen; hollow where it was last seen.
function drawTarget(context, [x, y], ground) {
  context.beginPath();
  context.arc(x, y, 10, 0, 2 * Math.PI);
  if (ground?.target) {
    context.fillStyle = themed("--state");
    context.fill();
  }
  const speed = Math.hypot(...(ground?.velocity ?? []));
  if (speed > 0.5) {
    context.moveTo(x, y);
    context.lineTo(x + (COURSE_LENGTH * ground.velocity[0]) / speed, y - (COURSE_LENGTH * ground.velocity[1]) / speed);
  }
  context.stroke();
}
