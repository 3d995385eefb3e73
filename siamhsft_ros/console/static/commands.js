// Commands on their way. Each names its track and carries a deadline, and the tracker drops it if either has passed.

import { now } from "./common.js";

const LIFETIME = 3; // seconds, besides the link's round trip
const ANSWER_GRACE = 1; // seconds
const DOUBLE_TAP_SECONDS = 0.7;

const PENDING = { pick: "Setting the target…", clear: "Clearing…", restore: "Bringing it back…", rename: "Renaming…" };

export class Commands {
  #link; #tell;
  #pending = null; // the latest command: { at, action, giveUpAt }
  #unanswered = new Set();
  #sentAt = -Infinity;

  // tell(text, isUrgent) shows an outcome.
  constructor(link, tell) {
    this.#link = link;
    this.#tell = tell;
    link.onAnswer = ({ at, success, message }) => {
      if (at === this.#pending?.at) this.#pending = null;
      if (this.#unanswered.delete(at)) tell(message, !success || message.includes(", but ")); // a success with a catch
    };
  }

  get canSend() {
    return this.#link.isLive && ["running", "stalled"].includes(this.#link.state.tracker);
  }

  // Bring back appears where a command was just confirmed, and must not take the second half of a double tap.
  get canUndo() {
    return this.canSend && !this.#pending && now() - this.#sentAt > DOUBLE_TAP_SECONDS;
  }

  get pendingText() {
    return PENDING[this.#pending?.action];
  }

  send(action, track, fields = {}) {
    if (!this.canSend) return this.#tell("Not sent: the tracker is out of reach. Nothing has changed.", true);
    const lifetime = LIFETIME + this.#link.allowance;
    const at = this.#link.send({ action, track, deadline: this.#link.state.clock + lifetime, ...fields });
    this.#unanswered.add(at);
    this.#sentAt = now();
    this.#pending = { at, action, giveUpAt: now() + lifetime + ANSWER_GRACE };
  }

  // Asks the tracker to keep a picture for some seconds more. A late hold does no harm.
  hold(picture) {
    this.#link.send({ action: "hold", track: "", deadline: 0, picture });
  }

  // Call it often.
  expire() {
    if (!this.#pending) return;
    if (this.canSend && this.#link.state.catching_up) {
      this.#pending.giveUpAt = Math.max(this.#pending.giveUpAt, now() + ANSWER_GRACE);
    } else if (now() > this.#pending.giveUpAt) {
      this.#pending = null;
      this.#tell("No answer. If that did not arrive in time, it is dropped.", true);
    }
  }
}
