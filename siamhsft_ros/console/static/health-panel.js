// The score's recent history, and the rates of tracker and link.

import { element, now, themed, write } from "./common.js";

const HISTORY_SECONDS = 10;
const LONGEST_BAR = 0.5; // seconds; a longer silence stays a gap

export class HealthPanel {
  #scores = [];
  #lastState = null;

  show(link, videoRate, isLive) {
    const state = isLive ? link.state : null;
    if (state && state !== this.#lastState) {
      if (state.id !== this.#lastState?.id) this.#scores = [];
      if (state.id) this.#scores.push({ time: now(), score: state.score, isSeen: state.state === "TRACKING" });
      this.#lastState = state;
    }
    const texts = {
      score: state?.id && state.score.toFixed(2),
      "shown-rate": state && `${videoRate.toFixed(0)} fps`,
      delay: state && `${(1000 * link.delay).toFixed(0)} ms`,
      rate: state && `${state.frame_rate} fps, ${(1000 * state.processing_time).toFixed(0)} ms`,
      dropped: state && `${state.frames_dropped}`,
    };
    for (const [id, text] of Object.entries(texts)) write(id, text || "–");
    this.#drawHistory();
  }

  // Solid while the target was seen, and only an outline while it was not.
  #drawHistory() {
    const canvas = element("history"), context = canvas.getContext("2d"), start = now() - HISTORY_SECONDS;
    const across = (time) => Math.round(((time - start) / HISTORY_SECONDS) * canvas.width);
    this.#scores = this.#scores.filter(({ time }) => time > start);
    context.clearRect(0, 0, canvas.width, canvas.height);
    context.fillStyle = themed("--quiet");
    this.#scores.forEach(({ time, score, isSeen }, index) => {
      const from = across(Math.max(this.#scores[index - 1]?.time ?? time, time - LONGEST_BAR));
      const height = Math.max(score * canvas.height, 6);
      context.fillRect(from, canvas.height - height, across(time) - from, isSeen ? height : 6);
    });
  }
}
