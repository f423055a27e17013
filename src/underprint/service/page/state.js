// All that the page knows. Screens are drawn from it afresh after every change, and keep nothing of their own.

import htm from "./vendor-htm.js";
import { h } from "./vendor-preact.js";

/** Templates in which a string only ever becomes text, so that a name cannot turn into markup. */
export const html = htm.bind(h);

/** All that belongs to one owner, or to a visitor if there is no token. It is dropped whole when they leave. */
export class Session {
  #screens = new Map();
  #ending = new AbortController();
  ended = this.#ending.signal;
  dialog = null;
  trouble = null;

  constructor(token = null, owner = null) {
    Object.assign(this, { token, owner });
  }

  /** The state of one screen, which is an instance of the class `Screen`. */
  screen(Screen) {
    if (!this.#screens.has(Screen)) this.#screens.set(Screen, new Screen());
    return this.#screens.get(Screen);
  }

  get screens() {
    return [...this.#screens.values()];
  }

  end() {
    this.#ending.abort();
  }
}

export const state = { session: new Session(), host: null, whySignedOut: null };

let draw;
let isDue = false;

export function drawWith(drawing) {
  draw = drawing;
  redraw();
}

export function redraw() {
  if (isDue) return;
  isDue = true;
  queueMicrotask(() => {
    isDue = false;
    draw?.();
  });
}

/** Change a part of the state. */
export function set(part, changes) {
  Object.assign(part, changes);
  redraw();
}
