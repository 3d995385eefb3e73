// The connection for pictures. It acknowledges each, and says which part of the picture is being looked at.

import { now } from "./common.js";
import { Socket } from "./socket.js";

const GIVE_UP_SECONDS = 6;
const RATE_SECONDS = 3;

export class Video {
  newest = null; // the server's header, with `bitmap`
  closeUp = null; // of the tracked box: { id, clock, bitmap }
  #socket; #onPicture;
  #waiting = null; #isDecoding = false;
  #shownAt = [];

  // wish() gives the region, its width on the screen, and the link's round trip.
  constructor(token, wish, onPicture) {
    this.#onPicture = onPicture;
    this.#socket = new Socket("pictures", token, {
      onOpen: () => this.#socket.send(wish()),
      onMessage: (data) => {
        if (typeof data === "string") return;
        this.#socket.send(wish());
        this.#waiting = data;
        if (!this.#isDecoding) this.#decodeWaiting();
      },
    });
  }

  get rate() {
    return this.#shownAt.filter((time) => now() - time < RATE_SECONDS).length / RATE_SECONDS;
  }

  revive() {
    this.#socket.revive(GIVE_UP_SECONDS);
  }

  // A device that decodes slowly skips to the newest.
  async #decodeWaiting() {
    this.#isDecoding = true;
    try {
      while (this.#waiting) {
        const data = this.#waiting;
        this.#waiting = null;
        await this.#decode(data);
      }
    } finally {
      this.#isDecoding = false;
    }
  }

  async #decode(data) {
    const start = 2 + new DataView(data).getUint16(0);
    const header = JSON.parse(new TextDecoder().decode(data.slice(2, start)));
    const [whole, closeUp] = [data.slice(start, start + header.bytes), data.slice(start + header.bytes)];
    const bitmap = await createImageBitmap(new Blob([whole]));
    if (closeUp.byteLength) {
      const former = this.closeUp;
      this.closeUp = { id: header.id, clock: header.clock, bitmap: await createImageBitmap(new Blob([closeUp])) };
      former?.bitmap.close();
    }
    this.newest = { ...header, bitmap };
    this.#shownAt = [...this.#shownAt.filter((time) => now() - time < RATE_SECONDS), now()];
    this.#onPicture(this.newest);
  }
}
