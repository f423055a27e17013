// Asking before something is done that cannot be undone.

import { submitting } from "./controls.js";
import { TaskOutcome } from "./outcomes.js";
import { html, set, state } from "./state.js";
import { Slot } from "./tasks.js";

/** Ask, and run `action(signal)` on a yes. `body()` gives the words and any fields. An error keeps the dialog open. */
export function confirmFirst({ title, body, yes, action }) {
  set(state.session, { dialog: { title, body, yes, action, slot: new Slot() } });
}

// The second half of a double click may land on the dialog that the first half opened.
const ignoreSecondClick = (event) => event.detail > 1 && event.preventDefault();

export function Dialog() {
  const { session } = state;
  const { dialog } = session;
  if (!dialog) return null;
  const close = () => dialog.element?.close();
  const agree = () => dialog.slot.start([], (signal) => Promise.resolve(dialog.action(signal)).then(close));
  const open = (element) => {
    if (element && !dialog.element) (dialog.element = element).showModal();
  };
  const busy = dialog.slot.task?.busy;
  return html`
    <dialog key=${dialog} ref=${open} aria-labelledby="dialog-title"
      onCancel=${(event) => busy && event.preventDefault()}
        onClose=${() => session.dialog === dialog && set(session, { dialog: null })}>
      <form class="card" onSubmit=${submitting(agree)}>
        <h2 id="dialog-title">${dialog.title}</h2>
        ${dialog.body()}
        <${TaskOutcome} task=${dialog.slot.task} />
        <div class="actions">
          <button type="button" disabled=${busy} onClick=${close}>Cancel</button>
          <button class="primary" onClick=${ignoreSecondClick}>${dialog.yes}</button>
        </div>
      </form>
    </dialog>`;
}
