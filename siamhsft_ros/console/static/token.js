// The access token: from the address, or typed in.

import { element } from "./common.js";

export class Token {
  #readings = [];

  constructor(onChange) {
    this.#readAddress();
    addEventListener("hashchange", () => {
      this.#readAddress();
      onChange();
    });
    element("sign-in").onsubmit = (event) => {
      event.preventDefault();
      this.#readings = [element("token").value.trim()];
      onChange();
    };
  }

  get value() {
    return this.#readings[0];
  }

  // After a refusal. Returns whether the address can be read in another way.
  tryNext() {
    return this.#readings.length > 1 && this.#readings.shift() !== undefined;
  }

  // People paste tokens as they are, so "+" and "&" are part of one, and "%" may or may not start an escape.
  #readAddress() {
    const pasted = location.hash.match(/[#&]token=(.*)/)?.[1] ?? "";
    try {
      this.#readings = [...new Set([decodeURIComponent(pasted), pasted])];
    } catch {
      this.#readings = [pasted];
    }
  }
}
