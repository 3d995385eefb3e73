// The second, deliberate step before a running track is replaced or cleared.

import { element, now, write } from "./common.js";

const PATIENCE = 15; // seconds, after which the track is kept
const KINDS = {
  pick: { button: "Replace", text: "Replace the target with this one?" },
  clear: { button: "Yes, clear", text: "Stop following this target?" },
};

export class Question {
  open = null; // { action, track, fields, until }
  #tell;

  constructor(commands, tell, onChange) {
    this.#tell = tell;
    element("confirm").onclick = () => {
      const asked = this.open;
      if (this.dismiss()) commands.send(asked.action, asked.track, asked.fields);
      onChange();
    };
    element("keep").onclick = () => {
      this.dismiss();
      onChange();
    };
  }

  get text() {
    return KINDS[this.open?.action]?.text;
  }

  ask(action, track, fields = {}) {
    this.open = { action, track, fields, until: now() + PATIENCE };
    write("confirm-text", KINDS[action].button);
    element("proposed-view").hidden = action !== "pick";
    this.#show();
    element("confirm").focus({ preventScroll: true });
  }

  // Returns whether there was a question.
  dismiss() {
    const wasOpen = this.open !== null;
    this.open = null;
    this.#show();
    return wasOpen;
  }

  // Call it often.
  expire(state) {
    if (!this.open) return;
    if (state && state.id !== this.open.track) this.#tell("The target has changed meanwhile, so nothing was sent.", true);
    else if (now() > this.open.until) this.#tell("Not confirmed, so the target was kept.", false);
    else return;
    this.dismiss();
  }

  #show() {
    element("question").hidden = !this.open;
    element("actions").hidden = !!this.open;
  }
}
