// The buttons and keys that change only this page: zoom, pan and the theme for sunlight.

import { element } from "./common.js";

const ZOOM_STEP = 1.6;
const PAN_STEP = 60; // CSS pixels

function setSun(isOn) {
  document.body.classList.toggle("sun", isOn);
  element("sun").setAttribute("aria-pressed", isOn);
}

export function connectTools(move) {
  const pan = (x, y) => () => move(1, [0, 0], [PAN_STEP * x, PAN_STEP * y]);
  const keys = {
    "+": (element("zoom-in").onclick = () => move(ZOOM_STEP)),
    "-": (element("zoom-out").onclick = () => move(1 / ZOOM_STEP)),
    0: (element("zoom-reset").onclick = () => move(0)),
    ArrowLeft: pan(1, 0),
    ArrowRight: pan(-1, 0),
    ArrowUp: pan(0, 1),
    ArrowDown: pan(0, -1),
  };
  addEventListener("keydown", (event) => {
    if (!event.ctrlKey && !event.metaKey && event.target.tagName !== "INPUT") keys[event.key]?.();
  });

  element("sun").onclick = () => {
    const isOn = !document.body.classList.contains("sun");
    setSun(isOn);
    localStorage.setItem("sun", isOn);
  };
  setSun(localStorage.getItem("sun") === "true");
}
