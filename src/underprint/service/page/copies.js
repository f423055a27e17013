// What a delivery made: its downloads, its refusals, and each copy beside its original.

import { compared } from "./canvas.js";
import { tryEditsOn } from "./edits.js";
import { Facts, FileList, LongList, Problem, TaskOutcome, Verdict } from "./outcomes.js";
import { Comparison } from "./pictures.js";
import { html } from "./state.js";
import { counted, countedCopies, keyName, quoted } from "./words.js";

const PERMISSIONS = ["replace", "allow_loss"];

export function Delivered({ delivery }) {
  const { jobs, done, failed, recipients } = delivery;
  const problems = [...new Map(failed.map((job) => [job.first ?? job, job])).values()];
  const problem = ({ path, task }) =>
    html`<li><${Problem} error=${task.error} about=${path} offered=${PERMISSIONS} /></li>`;
  const failures = html`<${LongList} class="cards" items=${problems} row=${problem} of=${delivery}
    name="problemsListed" />`;
  if (!done.length) return failures;

  const copies = done.map((job) => job.task.value);
  const replaced = copies.filter((copy) => copy.replaced).length;
  const title =
    jobs.length === 1
      ? "Marked and recorded"
      : `Marked ${failed.length ? `${done.length} of ` : ""}${countedCopies(jobs.length)}`;
  const shares = done
    .filter(({ task }) => task.value.marked_share < 1)
    .map(({ path, task }) => `${Math.floor(100 * task.value.marked_share)}% of ${path}`);
  const facts = {
    For: recipients.length === 1 && (recipients[0] ? quoted(recipients[0]) : "Nobody in particular"),
    Key: quoted(keyName(copies[0].key)),
    Replaced: replaced > 0 && (jobs.length > 1 ? `An earlier mark, in ${countedCopies(replaced)}` : "An earlier mark"),
    "Marked in part":
      shares.length > 0 && html`${quoted([...new Set(shares)].join("; "))}. The rest is too small or too flat.`,
    "Left out": [...new Set(copies.flatMap((copy) => copy.left_out))].join("; "),
  };
  return html`
    <${Verdict} tone=${failed.length ? "doubtful" : "good"} title=${title}>
      <${Facts} of=${facts} />
      ${failed.length > 0 && html`<p>The files below are not in the download.</p>`}
      <${Downloads} delivery=${delivery} />
    <//>
    ${failed.length > 0 && failures}`;
}

function Downloads({ delivery }) {
  const { jobs, recipients, folders } = delivery;
  const saving = (whose) => () => delivery.saving.start(whose, () => delivery.save(whose));
  const copies = Map.groupBy(delivery.done, (job) => job.recipient);
  const renamed = (name) => folders.get(name) !== name && html`, as ${quoted(folders.get(name))}`;
  const row = (name) => html`
    <li>
      <span>
        ${quoted(name)}
        <small>${counted(copies.get(name).length, "file")}${renamed(name)}</small>
      </span>
      <button class="quiet" aria-label="Download for ${name}" onClick=${saving([name])}>Download</button>
    </li>`;
  const isShared = recipients.length > 1;
  const label = isShared ? "Download all, in a folder each" : jobs.length > 1 ? "Download the ZIP" : "Download";
  return html`
    ${isShared && html`<${LongList} class="rows" items=${[...copies.keys()]} row=${row} of=${delivery}
      name="recipientsListed" />`}
    <button class="primary" onClick=${saving(recipients)}>${label}</button>
    ${
      isShared &&
      html`
      <p class="faint">Send each recipient only their own.
        Whoever has another's copy can leak it in that person's name.</p>`
    }
    <${TaskOutcome} task=${delivery.saving.task} waiting="Packing\u2026" />`;
}

export function Copies({ screen, delivery }) {
  const shown = delivery.shown ?? delivery.jobs.find((job) => !job.task.error);
  const copy = shown?.task.value;
  const pictures = copy && screen.comparison.follow([copy], (signal) => compared(shown.file, copy.file, signal)).value;
  const forWhom = ({ recipient }) => recipient && html` for ${quoted(recipient)}`;
  const caption = copy && html`${quoted(shown.path)}${forWhom(shown)}, at ${copy.psnr.toFixed(1)} dB PSNR`;
  const words = (job) => html`${job.task.error ? "Not marked" : "Marked"}${forWhom(job)}`;
  return html`
    ${
      pictures &&
      html`
      <${Comparison} of=${screen} pictures=${pictures} caption=${caption} />
      <button class="quiet" onClick=${() => tryEditsOn(copy.file)}>Try edits on it</button>`
    }
    ${shown?.task.error && html`<${Problem} error=${shown.task.error} about=${shown.path} offered=${PERMISSIONS} />`}
    ${delivery.jobs.length > 1 && html`<${FileList} jobs=${delivery.jobs} of=${delivery} shown=${shown}
      words=${words} />`}`;
}
