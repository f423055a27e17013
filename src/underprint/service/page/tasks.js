// Work that takes time. A result lives in its task and a task with its inputs, so a late answer has nowhere wrong to go.

import { redraw, state } from "./state.js";

/** Runs `work(signal)`. It stops if it is cancelled or the session ends. */
export class Task {
  #stopping = new AbortController();
  busy = true;
  value;
  error;

  constructor(work) {
    const signal = AbortSignal.any([this.#stopping.signal, state.session.ended]);
    this.finished = this.#run(work, signal);
    redraw();
  }

  async #run(work, signal) {
    try {
      this.value = await work(signal);
    } catch (error) {
      this.error = signal.aborted ? new Error("it was stopped") : error;
    }
    this.busy = false;
    redraw();
  }

  cancel() {
    this.#stopping.abort();
  }
}

/** Holds one task, and gives it out only for the inputs that it was started with. */
export class Slot {
  #inputs = [];
  task;

  of(inputs) {
    const same = inputs.length === this.#inputs.length && inputs.every((input, index) => input === this.#inputs[index]);
    return same ? this.task : undefined;
  }

  /** For work that the user asks for. Asking again while it runs, as a double click does, starts nothing. */
  start(inputs, work) {
    return this.of(inputs)?.busy ? this.task : this.put(inputs, new Task(work));
  }

  /** For work that only reads, and so may follow its inputs unasked. */
  follow(inputs, work) {
    return this.of(inputs) ?? this.start(inputs, work);
  }

  put(inputs, task) {
    this.task?.cancel();
    this.#inputs = inputs;
    return (this.task = task);
  }

  clear() {
    this.put([], undefined);
    redraw();
  }
}

// Enough to keep a small host's cores busy, while the browser has connections left for the rest of the page.
const MOST_AT_ONCE = 4;

/** Many tasks that take turns. Each job is an object that has, or will have, a `task`. */
export class Batch {
  #free;
  #waiting = [];

  constructor(jobs, atOnce = MOST_AT_ONCE) {
    this.jobs = jobs;
    this.#free = atOnce;
  }

  async inTurn(signal, work) {
    if (this.#free-- <= 0) await new Promise((resolve) => this.#waiting.push(resolve));
    try {
      signal.throwIfAborted();
      return await work();
    } finally {
      this.#free++;
      this.#waiting.shift()?.();
    }
  }

  /** Start `work(job, signal)` for each job that has no task, or one that failed. */
  run(work) {
    for (const job of this.jobs) if (!job.task || job.task.error) job.task = new Task((signal) => work(job, signal));
  }

  cancel() {
    for (const job of this.jobs) job.task.cancel();
  }

  get busy() {
    return this.jobs.some((job) => job.task?.busy);
  }

  get done() {
    return this.jobs.filter((job) => job.task.value);
  }

  get failed() {
    return this.jobs.filter((job) => job.task.error);
  }
}

/** Wait, and then go on only if the task is still wanted. */
export async function pause(milliseconds, signal) {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  signal.throwIfAborted();
}
