// What is drawn on the picture, in CSS pixels. Every line has a black edge, so that it shows on any ground.

import { clamp, duration } from "./common.js";

const COLOURS = { TRACKING: "#3ce66e", COASTING: "#ffbe28", LOST: "#ff7a70" };
const GAP = 3; // between the target and its box
const EDGE = 22; // between an arrow and the edge of the view
const TAG_HEIGHT = 20, LONGEST_TAG = 220;

function outline(context, colour, dashes, trace) {
  context.beginPath();
  trace();
  for (const [style, width, pattern] of [["#000", 4.5, []], [colour, 2.5, dashes]]) {
    Object.assign(context, { strokeStyle: style, lineWidth: width });
    context.setLineDash(pattern);
    context.stroke();
  }
}

function shortened(context, text) {
  const letters = [...text].slice(0, 60);
  if (context.measureText(text).width <= LONGEST_TAG) return text;
  while (context.measureText(`${letters.join("")}…`).width > LONGEST_TAG) letters.pop();
  return `${letters.join("")}…`;
}

// Above a mark that reaches from `top` to `bottom`, or below it where there is no room.
function tag(context, text, colour, [x, top, bottom], view) {
  Object.assign(context, { font: "700 14px system-ui, sans-serif", textBaseline: "middle", fillStyle: colour });
  const words = shortened(context, text), width = context.measureText(words).width + 10;
  const left = clamp(x - width / 2, view[0], view[0] + view[2] - width);
  const y = top - GAP - TAG_HEIGHT >= view[1] ? top - GAP - TAG_HEIGHT : bottom + GAP;
  context.fillRect(left, y, width, TAG_HEIGHT);
  context.fillStyle = "#000";
  context.fillText(words, left + 5, y + TAG_HEIGHT / 2 + 1);
}

function arrow(context, colour, [x, y], angle) {
  const corner = (turn, reach) => [x + reach * Math.cos(angle + turn), y + reach * Math.sin(angle + turn)];
  outline(context, colour, [], () => {
    for (const point of [corner(2.3, 12), corner(0, 14), corner(-2.3, 12)]) context.lineTo(...point);
  });
}

// A solid box while it is seen, a dashed ring where it is predicted, and an arrow towards it when it is out of view.
export function drawTarget(context, view, { state, label, unseenSeconds, centre: [x, y], size: [width, height] }) {
  const colour = COLOURS[state];
  const text = state === "TRACKING" ? label : `Predicted, gone ${duration(unseenSeconds)}`;
  const isInView = x >= view[0] && x <= view[0] + view[2] && y >= view[1] && y <= view[1] + view[3];
  let [at, reach] = [[x, y], height / 2 + GAP];
  if (!isInView) {
    at = [x, y].map((value, axis) => clamp(value, view[axis] + EDGE, view[axis] + view[axis + 2] - EDGE));
    reach = 16;
    arrow(context, colour, at, Math.atan2(y - at[1], x - at[0]));
  } else if (state === "TRACKING") {
    outline(context, colour, [], () => context.rect(x - width / 2 - GAP, y - reach, width + 2 * GAP, 2 * reach));
  } else {
    reach = Math.max(Math.hypot(width, height) / 2, 12);
    outline(context, colour, state === "LOST" ? [3, 7] : [10, 6], () => context.arc(x, y, reach, 0, 2 * Math.PI));
  }
  if (text) tag(context, text, colour, [at[0], at[1] - reach, at[1] + reach], view);
}

// A box of four numbers, or a point of two.
export function drawPick(context, [x, y, width, height]) {
  outline(context, "#fff", [], () => (width === undefined ? context.arc(x, y, 14, 0, 2 * Math.PI) : context.rect(x, y, width, height)));
}
