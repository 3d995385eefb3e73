// A WebSocket to the console that opens itself anew when it closes or falls silent.

import { now } from "./common.js";

const RETRY_SECONDS = 1;
const BAD_TOKEN = 4401;

export class Socket {
  #path; #token; #handlers; #socket; #activeAt;

  // handlers: onOpen(), onMessage(data), and optionally onClose(wasRefused).
  constructor(path, token, handlers) {
    this.#path = path;
    this.#token = token;
    this.#handlers = handlers;
    this.reopen();
  }

  get isOpen() {
    return this.#socket.readyState === WebSocket.OPEN;
  }

  send(message) {
    if (this.isOpen) this.#socket.send(JSON.stringify(message));
  }

  // Call it often. `patience` is the seconds of silence after which the connection is given up.
  revive(patience) {
    const isClosed = this.#socket.readyState === WebSocket.CLOSED;
    if (now() - this.#activeAt > (isClosed ? RETRY_SECONDS : patience)) this.reopen();
  }

  reopen() {
    if (this.#socket) {
      this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
      this.#socket.close();
    }
    const address = new URL(this.#path, location.href.replace(/^http/, "ws"));
    address.searchParams.set("token", this.#token.value);
    this.#socket = new WebSocket(address);
    this.#socket.binaryType = "arraybuffer";
    this.#activeAt = now();
    this.#socket.onopen = () => {
      this.#activeAt = now();
      this.#handlers.onOpen();
    };
    this.#socket.onclose = ({ code }) => this.#handlers.onClose?.(code === BAD_TOKEN);
    this.#socket.onmessage = ({ data }) => {
      this.#activeAt = now();
      this.#handlers.onMessage(data);
    };
  }
}
