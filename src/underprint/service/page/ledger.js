// Searching the ledger, exporting it, and taking names and records out of it.

import { ask, call } from "./api.js";
import { bound, submitting } from "./controls.js";
import { confirmFirst } from "./dialog.js";
import { save } from "./downloads.js";
import { Heading, Outcome, Problem, Recorded, TaskOutcome } from "./outcomes.js";
import { html, set, state } from "./state.js";
import { Slot, pause } from "./tasks.js";
import { counted, countedCopies, listed, moment, quoted } from "./words.js";

const TYPING_PAUSE_MS = 150;

class Searching {
  q = "";
  news = null;
  pages = [new Slot()];
  exporting = new Slot();

  /** Other screens and other people add to the ledger, so it is read again on each visit. */
  enter() {
    set(this, { pages: [new Slot()], news: null });
  }

  search(q) {
    for (const page of this.pages) page.clear();
    set(this, { q, pages: [new Slot()] });
  }

  /** A task for each page that was asked for. */
  get tasks() {
    const q = this.q.trim();
    return this.pages.map((slot, index) =>
      slot.follow([q], async (signal) => {
        if (q && !index) await pause(TYPING_PAUSE_MS, signal);
        const position = index ? { after: this.pages[index - 1].task.value.next } : {};
        return ask("GET", `ledger?${new URLSearchParams({ q, ...position })}`, null, signal);
      }),
    );
  }

  /** Tell of a change, and take what it made untrue off every screen. */
  changed(isGone, news) {
    for (const screen of state.session.screens) screen.forget?.(isGone);
    this.enter();
    set(this, { news });
  }
}

function statusOf({ busy, value }, count, q) {
  if (!value) return busy && "Searching\u2026";
  if (!count) return q ? "No copy matches." : "Nothing has been marked yet.";
  return `${value.next ? "The newest " : ""}${countedCopies(count)}`;
}

export function Ledger() {
  const screen = state.session.screen(Searching);
  const [q, tasks] = [screen.q.trim(), screen.tasks];
  const [last, records] = [tasks.at(-1), tasks.flatMap((task) => task.value?.records ?? [])];
  const exportCsv = () =>
    screen.exporting.start([q], async (signal) => {
      save((await call("GET", `ledger/export?${new URLSearchParams({ q })}`, null, signal)).blob, "ledger.csv");
    });
  return html`
    <${Heading} title="Ledger">Every copy that you have marked, the newest first.<//>
    <form role="search" onSubmit=${submitting(() => screen.search(screen.q))}>
      <input type="search" maxlength="200" aria-label="Search the ledger" placeholder="Search by recipient or file name"
        ...${bound(screen, "q")} onInput=${({ target }) => screen.search(target.value)} />
      <button type="button" onClick=${exportCsv}>${q ? "Export the matches" : "Export all"} as CSV</button>
    </form>
    <${TaskOutcome} task=${screen.exporting.of([q])} />
    <${Outcome} of=${screen.news}>${screen.news && html`<p class="card">${screen.news}</p>`}<//>
    <p class="faint count" role="status">${statusOf(last, records.length, q)}</p>
    <ul class="records">${records.map((record) => html`<li key=${record.id}><${Copy} screen=${screen}
      record=${record} /></li>`)}</ul>
    ${last.error && html`<div role="alert"><${Problem} error=${last.error} /></div>`}
    ${last.value?.next && html`<button onClick=${() => set(screen, { pages: [...screen.pages, new Slot()] })}>Show older
      copies</button>`}`;
}

function Copy({ screen, record }) {
  const { id, recipient, erased, picture_name, marked_at, thumbnail } = record;
  const erase = () =>
    confirmFirst({
      title: html`Erase ${quoted(recipient)}?`,
      body: () =>
        html`<p>The name is taken out of all of their records, for good. Their copies will then be traced to nobody.
          Backups and exports keep the name.</p>`,
      yes: "Erase it",
      async action(signal) {
        const { records, other_spellings } = await ask("POST", "ledger/erase", { recipient }, signal);
        const others =
          other_spellings.length > 0 && html` These similar names were left: ${listed(other_spellings, "; ")}.`;
        screen.changed(
          (each) => each.recipient === recipient,
          html`The name was erased from ${counted(records, "record")}.${others}`,
        );
      },
    });
  const remove = () =>
    confirmFirst({
      title: "Delete this record?",
      body: () =>
        html`<p>The copy of ${quoted(picture_name)}${recipient && html` for ${quoted(recipient)}`} can then never
          be traced. Delete it only if it was made by mistake and never sent.</p>`,
      yes: "Delete the record",
      async action(signal) {
        await call("DELETE", `ledger/${id}`, null, signal);
        screen.changed((each) => each.id === id, "The record was deleted.");
      },
    });
  return html`
    <${Recorded} thumbnail=${thumbnail} recipient=${recipient}
      nobody=${erased ? "Recipient erased" : "No recipient named"} name=${picture_name} date=${moment(marked_at)}>
      <div class="links">
        ${recipient && html`<button class="quiet" aria-label="Erase the name ${recipient}" onClick=${erase}>Erase the
          name</button>`}
        <button class="quiet" aria-label="Delete the record of ${picture_name}${recipient ? ` for ${recipient}` : ""}"
          onClick=${remove}>Delete</button>
      </div>
    <//>`;
}
