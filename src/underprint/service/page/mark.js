// Marking files for recipients. Nothing is recorded until the button is pressed.

import { KeyChoice, Tick, bound, keyOf, submitting } from "./controls.js";
import { Copies, Delivered } from "./copies.js";
import { Delivery, objectionTo, recipientsIn } from "./delivery.js";
import { confirmFirst } from "./dialog.js";
import { Drop, chosen } from "./drop.js";
import { Heading, Outcome, Progress } from "./outcomes.js";
import { Preview } from "./pictures.js";
import { html, set, state } from "./state.js";
import { Slot, Task } from "./tasks.js";
import { counted, countedCopies, quoted } from "./words.js";

class Marking {
  files = [];
  names = "";
  key = null;
  strong = false;
  replace = false;
  allow_loss = false;
  divider = 50;
  amplify = false;
  deliveries = new Slot();
  preview = new Slot();
  comparison = new Slot();

  get recipients() {
    return recipientsIn(this.names);
  }

  /** All that decides what the copies are. A delivery is shown only while these are what it was made from. */
  get inputs() {
    return [this.files, this.recipients.join("\n"), keyOf(this), this.strong];
  }

  get delivery() {
    return this.deliveries.of(this.inputs);
  }

  /** Whether leaving would lose work that took a while. */
  get hasUnsavedWork() {
    const delivery = this.deliveries.task;
    return delivery?.jobs.length > 1 && !delivery.isSaved;
  }

  forget(isGone) {
    this.deliveries.task?.forget(isGone);
  }

  replacingDelivery(action) {
    const proceed = () => (this.deliveries.clear(), action());
    if (!this.hasUnsavedWork) return proceed();
    const body = () =>
      html`<p>Some of the last copies have not been downloaded. They stay in the ledger, and you can mark them
        again.</p>`;
    confirmFirst({ title: "Leave the last copies?", body, yes: "Leave them", action: proceed });
  }

  choose(files) {
    this.replacingDelivery(() => set(this, { files }));
  }

  mark() {
    const permissions = { replace: this.replace, allow_loss: this.allow_loss };
    if (this.delivery) return this.delivery.mark(permissions);
    this.replacingDelivery(() => {
      this.deliveries
        .put(this.inputs, new Delivery(this.files, this.recipients, { key: keyOf(this), strong: this.strong }))
        .mark(permissions);
    });
  }
}

export function Mark() {
  const screen = state.session.screen(Marking);
  const { files, delivery } = screen;
  const useSample = () =>
    new Task(async (signal) => {
      const sample = await fetch("sample.jpg", { signal });
      screen.choose([chosen(new File([await sample.blob()], "coffee.jpg"))]);
    });
  return html`
    <${Heading} title="Mark copies">Each copy gets its own invisible mark, so a leaked one can be traced to whoever was
      given it.<//>
    <div class="bench">
      <div class="inputs">
        <${Drop} of=${screen} takes="folders" title="Drop files or a folder here"
          onFiles=${(files) => screen.choose(files)}>
          or choose pictures, videos and PDFs
        <//>
        ${!files.length && html`<button class="quiet" onClick=${useSample}>Use a sample photo</button>`}
      </div>
      <div class="side">
        <${MarkForm} screen=${screen} />
        <${Outcome} of=${delivery} busy=${delivery?.busy}>
          ${delivery?.busy ? html`<${Progress} batch=${delivery} verb="Marked" />` : delivery && html`<${Delivered}
            delivery=${delivery} />`}
        <//>
      </div>
      <div class="stage">
        ${
          delivery
            ? html`<${Copies} screen=${screen} delivery=${delivery} />`
            : html`<${Preview} file=${files[0]?.file} slot=${screen.preview} label="The first original"
              caption=${files.length > 1 && quoted(files[0].path)} />`
        }
      </div>
    </div>`;
}

/** What the button will do, in full, since that is the last word before anything is recorded. */
function actionOf({ files, recipients, delivery }) {
  if (!files.length) return "Mark";
  if (delivery && !delivery.busy) return `Try ${countedCopies(delivery.failed.length)} again`;
  const whom = recipients.length > 1 ? counted(recipients.length, "recipient") : recipients[0];
  return html`<span>Mark ${counted(files.length, "file")} for ${quoted(whom ?? "nobody in particular")}</span>`;
}

function MarkForm({ screen }) {
  const { files, recipients, delivery } = screen;
  const isComplete = delivery && delivery.done.length === delivery.jobs.length;
  return html`
    <form onSubmit=${submitting(() => screen.mark())}>
      <fieldset class="card" disabled=${delivery?.busy}>
        <label>Who gets a copy? <small>One name on each line</small>
          <textarea rows="2" autocomplete="off" ...${bound(screen, "names")}
            ref=${(field) => field?.setCustomValidity(objectionTo(recipients))}></textarea>
        </label>
        <${KeyChoice} of=${screen} />
        <${Tick} of=${screen} name="strong">Outlasts thumbnails, but is less hidden.<//>
        <${Tick} of=${screen} name="replace">For a copy whose original you have lost.<//>
        <${Tick} of=${screen} name="allow_loss">Go on if the copy would lack something, such as a C2PA signature.<//>
        ${!isComplete && html`<button class="primary" disabled=${!files.length}>${actionOf(screen)}</button>`}
      </fieldset>
    </form>`;
}
