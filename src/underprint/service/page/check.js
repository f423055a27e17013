// Checking files: in full for an owner, and by verdict alone for the public.

import { call, isFinal, json, upload } from "./api.js";
import { save } from "./downloads.js";
import { Drop } from "./drop.js";
import { Finding, MarkedPictures, summaryOf } from "./findings.js";
import { FileList, Heading, Outcome, Problem, Progress, TaskOutcome } from "./outcomes.js";
import { Preview } from "./pictures.js";
import { html, set, state } from "./state.js";
import { Batch, Slot } from "./tasks.js";
import { counted, explained, quoted } from "./words.js";

class Checking {
  files = [];
  batch = null;
  preview = new Slot();
  report = new Slot();
  receipt = new Slot();

  /** The file that was pressed, or else the first with a mark. */
  get shown() {
    const { shown, busy, jobs = [] } = this.batch ?? {};
    return shown ?? jobs.find((job) => !busy && job.task.value?.found) ?? jobs[0];
  }

  choose(files) {
    this.batch?.cancel();
    const jobs = files.map((chosen) => ({ ...chosen }));
    set(this, { files, batch: state.session.token ? new Batch(jobs) : new Batch(jobs, 1) });
    this.check();
  }

  check() {
    const { batch } = this;
    const [route, fields] = state.session.token
      ? ["detect", { exhibit: true }]
      : ["check", { key: new URLSearchParams(location.search).get("key") }];
    batch.run(({ file }, signal) =>
      batch.inTurn(signal, () => upload(route, { picture: file, ...fields }, signal).then(json)),
    );
  }

  /** A verdict that rests on a record which has since changed is worked out again. */
  forget(isGone) {
    const isStale = ({ task }) => task.busy || task.value?.marks.some(({ trace }) => trace && isGone(trace.record));
    const stale = this.batch?.jobs.filter(isStale) ?? [];
    for (const job of stale) {
      job.task.cancel();
      job.task = null;
    }
    if (stale.length) this.check();
  }
}

export function Check() {
  const screen = state.session.screen(Checking);
  const { batch } = screen;
  const isOwner = Boolean(state.session.token);
  const isMany = batch?.jobs.length > 1;
  const { shown } = screen;
  const result = shown?.task.value;
  const lead = isOwner
    ? "Look for your marks, even in a picture that was cropped, turned or compressed."
    : "Find out whether a picture carries the invisible mark of an owner on this host.";
  const words = ({ task }) => (task.error ? "Not checked" : quoted(summaryOf(task.value).join("; ")));
  return html`
    <${Heading} title="Check for marks">${lead}<//>
    <div class="bench">
      <div class="inputs">
        <${Drop} of=${screen} takes="folders" title="Drop files or a folder here"
          onFiles=${(files) => screen.choose(files)}>
          or choose ${isOwner ? "pictures, videos and documents" : "pictures"}. They are not kept.
        <//>
      </div>
      <div class="side">
        <${Outcome} of=${batch} busy=${batch?.busy}>
          ${
            !batch
              ? html`<${Introduction} isOwner=${isOwner} />`
              : batch.busy
                ? html`<${Progress} batch=${batch} verb="Checked" />`
                : isMany && html`<${Tally} screen=${screen} />`
          }
        <//>
        <${Outcome} of=${isMany ? batch.shown : !batch?.busy && shown}>
          ${shown?.task.error && html`<${Problem} error=${shown.task.error} about=${shown.path} />`}
          ${result && html`<${Finding} job=${shown} slot=${screen.receipt} />`}
          ${batch && !batch.busy && !isMany && html`<${CaseActions} screen=${screen} />`}
        <//>
      </div>
      <div class="stage">
        ${
          result?.exhibit?.figures.length
            ? html`<${MarkedPictures} job=${shown} slot=${screen.preview} />`
            : shown &&
              !shown.task.busy &&
              html`<${Preview} file=${shown.file} slot=${screen.preview} label="The picture that was checked"
                caption=${quoted(shown.path)} />`
        }
        ${isMany && html`<${FileList} jobs=${batch.jobs} of=${batch} shown=${shown} words=${words} />`}
      </div>
    </div>`;
}

const Introduction = ({ isOwner }) => html`
  <div class="card hint">
    <h2>What you will learn</h2>
    <p>${
      isOwner
        ? "Whether your mark is there, where it lies, and whose copy this is."
        : "Whether a mark is there, and whose it is. Only owners who allow public checks are named."
    }</p>
    <p>A verdict comes with a signed receipt that anyone can verify offline.</p>
  </div>`;

function Tally({ screen }) {
  const { jobs, done, failed } = screen.batch;
  const found = done.filter((job) => job.task.value.found).length;
  const summaries = done.flatMap((job) => summaryOf(job.task.value));
  const groups = [...Map.groupBy(summaries, (words) => words)];
  const rows = groups.map(([words, { length }]) => [words, length]).sort((first, second) => second[1] - first[1]);
  if (failed.length) rows.push(["Not checked", failed.length]);
  return html`
    <div class="card">
      <h2>Marks in ${found.toLocaleString()} of ${counted(jobs.length, "file")}</h2>
      <ul class="rows tally">
        ${rows.map(([words, count]) => html`<li>${quoted(words)} <strong>${count.toLocaleString()}</strong></li>`)}
      </ul>
      <${CaseActions} screen=${screen} />
    </div>`;
}

function CaseActions({ screen }) {
  const { batch } = screen;
  const exhibitOf = ({ path, task }) => ({ ...(task.value?.exhibit ?? { error: explained(task.error) }), name: path });
  const report = () =>
    screen.report.start([batch], async (signal) => {
      save((await call("POST", "report", { exhibits: batch.jobs.map(exhibitOf) }, signal)).blob, "case report.html");
    });
  const mayPass = ({ task }) => !isFinal(task.error);
  const again = `Try ${counted(batch.failed.length, "file")} again`;
  return html`
    ${state.session.token && batch.done.length > 0 && html`<button class="primary" onClick=${report}>Download the case
      report</button>`}
    ${batch.failed.some(mayPass) && html`<button onClick=${() => screen.check()}>${again}</button>`}
    <${TaskOutcome} task=${screen.report.of([batch])} />`;
}
