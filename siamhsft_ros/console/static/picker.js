// From a tap or a drag to a pick on the picture that it was made on.

import { clamp, element, now } from "./common.js";
import { Gestures } from "./gestures.js";

const THINNEST_BOX = 6; // CSS pixels; less is a swipe
const RENEW_SECONDS = 2; // between holds on a picture that is still needed

export class Picker {
  gestures;
  #parts;
  #track = ""; // that was running when the finger came down
  #heldAt = 0;

  // parts: stage, link, commands, question, label, tell(text, isUrgent), canPick() and onChange().
  constructor(parts) {
    this.#parts = parts;
    const { stage, onChange } = parts;
    this.gestures = new Gestures(element("picture"), {
      onBegin: () => this.#begin(),
      onStroke: (stroke) => {
        stage.pick = this.#place(stroke);
        stage.redraw();
      },
      onEnd: (stroke) => {
        if (stroke) this.#finish(stroke);
        stage.pick = null;
        stage.isHeld = false;
        onChange();
      },
      onMove: (...movement) => {
        stage.viewport.move(...movement);
        onChange();
      },
    });
  }

  // Call it often. The tracker keeps the picture for as long as a finger or a question rests on it.
  renewHold() {
    const { stage, question, commands } = this.#parts;
    if (now() - this.#heldAt < RENEW_SECONDS) return;
    const picture = stage.isHeld ? stage.picture.clock : question.open?.fields.picture;
    if (picture === undefined) return;
    commands.hold(picture);
    this.#heldAt = now();
  }

  #begin() {
    const { stage, link, question, tell, canPick, onChange } = this.#parts;
    if (canPick()) {
      question.dismiss();
      stage.isHeld = true;
      [this.#track, this.#heldAt] = [link.state.id, -Infinity];
      this.renewHold();
    } else {
      tell("The picture is not live, so nothing can be picked on it.", true);
    }
    onChange();
    return stage.isHeld;
  }

  // In fractions of the picture, and within the part of it that shows. Null if there is nothing of it there.
  #place({ from, to, isTap }) {
    const { viewport, picture: { region } } = this.#parts.stage, visible = viewport.visible;
    const within = (box) => (value, axis) => clamp(value, box[axis], Math.min(box[axis] + box[axis + 2], 1));
    const confine = (place) => place.map(within(visible)).map(within(region));
    const start = viewport.toPicture(from), [first, second] = [confine(start), confine(viewport.toPicture(to))];
    if (isTap) return first.every((value, axis) => value === start[axis]) ? start : null;
    const size = first.map((value, axis) => Math.abs(value - second[axis]));
    return size.every(Boolean) ? [...first.map((value, axis) => Math.min(value, second[axis])), ...size] : null;
  }

  #finish(stroke) {
    const { stage, commands, question, label, tell } = this.#parts, place = this.#place(stroke);
    const narrowest = Math.min(...stroke.from.map((value, axis) => Math.abs(value - stroke.to[axis])));
    if (!stroke.isTap && narrowest < THINNEST_BOX) return tell("That was a line. Drag from corner to corner, or tap.", true);
    if (!place) return tell("That is outside the picture.", true);
    const fields = { picture: stage.picture.clock, place, label: label.forNewTarget };
    if (!this.#track) return commands.send("pick", "", fields);
    stage.portray(place, element("proposed-view"));
    question.ask("pick", this.#track, fields);
  }
}
