// The connection for state and commands, and how far its news can be trusted.
//
// Each state echoes the page's own clock, so its age is known without synchronised clocks.

import { now } from "./common.js";
import { Socket } from "./socket.js";

const SILENCE_SECONDS = 1.5; // without a state, from which the link is stale
const BACKLOG_SECONDS = 2; // by which a state may be older than the round trip explains
const MOST_ALLOWANCE = 2; // seconds
const SETTLING_SECONDS = 0.7; // for which a stale link must be good again, so that the state does not flicker
const GIVE_UP_SECONDS = 8;
const ROUND_TRIP_MEMORY = 5; // seconds

export class Link {
  state = null; // the newest; null while there is no connection
  isRefused = false;
  views = new Map(); // first views as data URLs, by track
  onAnswer = () => {};
  #socket; #token; #onChange;
  #heardAt = 0; #staleAt = -Infinity;
  #trips = [];

  constructor(token, onChange) {
    this.#token = token;
    this.#onChange = onChange;
    this.#socket = new Socket("live", token, {
      onOpen: () => this.send(),
      onMessage: (text) => this.#take(JSON.parse(text)),
      onClose: (wasRefused) => this.#closed(wasRefused),
    });
  }

  get silence() {
    return now() - this.#heardAt;
  }

  // The seconds that a message takes there and back when nothing queues.
  get roundTrip() {
    return Math.min(...this.#trips.map(({ seconds }) => seconds), GIVE_UP_SECONDS);
  }

  // How much of that is allowed for, before news or a command counts as late.
  get allowance() {
    return Math.min(this.roundTrip, MOST_ALLOWANCE);
  }

  get delay() {
    const latest = this.#trips.slice(-5);
    return latest.reduce((sum, { seconds }) => sum + seconds, 0) / latest.length;
  }

  get isLive() {
    if (!this.state || !this.#socket.isOpen) return false;
    const isBacklogged = now() - this.state.echo > this.allowance + BACKLOG_SECONDS;
    if (this.silence > SILENCE_SECONDS || isBacklogged) this.#staleAt = now();
    return now() - this.#staleAt > SETTLING_SECONDS;
  }

  // Returns the number that the command's answer will carry.
  send(command) {
    const at = now() + (command ? Math.random() / 1e4 : 0); // browsers coarsen their clocks, and it must be unique
    this.#socket.send({ at, command });
    return at;
  }

  revive() {
    if (!this.isRefused) this.#socket.revive(GIVE_UP_SECONDS);
  }

  reopen() {
    this.#socket.reopen();
  }

  #closed(wasRefused) {
    this.state = null;
    if (wasRefused && this.#token.tryNext()) this.reopen();
    else this.isRefused = wasRefused;
    this.#onChange();
  }

  #take(message) {
    if (message.type === "state") this.#takeState(message);
    if (message.type === "view") this.views.set(message.id, `data:image/jpeg;base64,${message.jpeg}`);
    if (message.type === "answer") this.onAnswer(message);
    this.#onChange();
  }

  #takeState(state) {
    [this.state, this.#heardAt, this.isRefused] = [state, now(), false];
    this.#trips = this.#trips.filter(({ at }) => now() - at < ROUND_TRIP_MEMORY);
    this.#trips.push({ at: now(), seconds: Math.max(now() - state.echo - state.waited, 0) });
    for (const id of this.views.keys()) if (id !== state.id && id !== state.previous?.id) this.views.delete(id);
    this.send();
  }
}
