// The parts from which results are shown.

import { html, set, state } from "./state.js";
import { Component } from "./vendor-preact.js";
import { counted, explained, quoted, sentence } from "./words.js";

const LISTED_AT_ONCE = 50;

export const Heading = ({ title, children }) => html`<h1 tabindex="-1">${title}</h1><p class="lead">${children}</p>`;

/** Where a result appears. It is read out, and brought into view when its work starts and ends. */
export class Outcome extends Component {
  componentDidUpdate(before) {
    const { of, busy } = this.props;
    if (of && (of !== before.of || busy !== before.busy)) this.element.scrollIntoView({ block: "nearest" });
  }

  render({ busy = false, children }) {
    return html`<div class="outcome" aria-live="polite" aria-busy=${busy}
      ref=${(element) => (this.element = element)}>${children}</div>`;
  }
}

/** A task's outcome: the words `waiting`, then its error or `show(value)`. */
export function TaskOutcome({ task, waiting, show, ...problem }) {
  const shown = task?.busy
    ? waiting && html`<p class="card faint">${waiting}</p>`
    : task?.error
      ? html`<${Problem} error=${task.error} ...${problem} />`
      : task && show?.(task.value);
  return html`<${Outcome} of=${task} busy=${task?.busy}>${shown}<//>`;
}

/** `about` is the name of the file that the error is about. */
export function Problem({ error, about, offered }) {
  const words = sentence(explained(error, offered));
  return html`<p class="problem">${about && html`<strong>${quoted(about)}</strong>: `}${words}</p>`;
}

export const Verdict = ({ tone = "", title, children }) =>
  html`<div class="card verdict ${tone}"><h2>${title}</h2>${children}</div>`;

export function Facts({ of }) {
  const rows = Object.entries(of).filter(([, value]) => value);
  return rows.length > 0 && html`<dl>${rows.map(([name, value]) => html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>`;
}

export function Progress({ batch, verb }) {
  const finished = batch.jobs.filter((job) => !job.task.busy).length;
  const words = `${verb} ${finished.toLocaleString()} of ${batch.jobs.length.toLocaleString()}`;
  return html`
    <div class="card">
      <label>${words}<progress max=${batch.jobs.length} value=${finished}></progress></label>
      <button onClick=${() => batch.cancel()}>Stop</button>
    </div>`;
}

/** The start of a list that may have thousands of rows. `of[name]` counts the rows that the user has asked for. */
export function LongList({ items, row, of, name, ...more }) {
  const count = of[name] ?? LISTED_AT_ONCE;
  const left = items.length - count;
  return html`
    <ul ...${more}>${items.slice(0, count).map(row)}</ul>
    ${left > 0 && html`<button class="quiet" onClick=${() => set(of, { [name]: 4 * count })}>Show
      more (${left.toLocaleString()} left)</button>`}`;
}

/** The files of a batch, each with a few `words(job)`. The one that is pressed becomes `of.shown`. */
export function FileList({ jobs, of, shown, words }) {
  const row = (job) => html`
    <li>
      <button aria-pressed=${job === shown} onClick=${() => set(of, { shown: job })}>
        <span>${quoted(job.path)}</span> <small class=${job.task.error && "bad"}>${job.task.busy ? "Waiting" : words(job)}</small>
      </button>
    </li>`;
  return html`<${LongList} class="files" aria-label=${counted(jobs.length, "file")} items=${jobs} row=${row} of=${of}
    name="listed" />`;
}

export const Recorded = ({ thumbnail, recipient, nobody, name, date, children }) => html`
  <div class="recorded">
    <img src=${thumbnail} alt="" />
    <div>
      <strong>${recipient ? quoted(recipient) : html`<em class="faint">${nobody}</em>`}</strong>
      <small>${quoted(name)}</small><small>${date}</small>
      ${children}
    </div>
  </div>`;

export const Trouble = () =>
  html`<div role="alert">${state.session.trouble && html`<${Problem} error=${state.session.trouble} />`}</div>`;
