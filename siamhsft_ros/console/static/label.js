// The label field. It shows and renames the present target; with none, it names the next.

import { element } from "./common.js";

export class Label {
  #field = element("label");
  #track = ""; #label = "";

  constructor(commands) {
    this.#field.onkeydown = (event) => {
      event.stopPropagation();
      if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
      if (event.key === "Escape") this.#field.value = this.#label;
      this.#field.blur();
    };
    this.#field.onblur = () => {
      if (this.#track && this.#text !== this.#label) commands.send("rename", this.#track, { label: this.#text });
    };
  }

  get forNewTarget() {
    return this.#track ? "" : this.#text;
  }

  // Text that was typed for one target never passes to another.
  show({ id, label }, isPending) {
    const isTyping = document.activeElement === this.#field;
    if (id !== this.#track || (id && !isTyping && !isPending)) this.#field.value = label;
    [this.#track, this.#label] = [id, label];
    this.#field.placeholder = id ? "Name this target" : "Name the next one";
  }

  get #text() {
    return this.#field.value.trim();
  }
}
