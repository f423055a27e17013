// A marked copy of each file for each recipient.

import { isFinal, received, upload } from "./api.js";
import { extended, foldersFor, save, saveZip } from "./downloads.js";
import { Batch, Slot, Task } from "./tasks.js";

const LONGEST_NAME = 200;

/** The different names in `text`, one to a line, spelt as the ledger will spell them. */
export function recipientsIn(text) {
  return [
    ...new Set(
      text
        .split("\n")
        .map((line) => line.normalize().replace(/\s+/g, " ").trim())
        .filter(Boolean),
    ),
  ];
}

export function objectionTo(recipients) {
  const index = recipients.findIndex((name) => [...name].length > LONGEST_NAME || /[\p{Cc}\p{Cs}]/u.test(name));
  return index < 0
    ? ""
    : `Name ${index + 1} has over ${LONGEST_NAME} letters, or something that is not text. Put each name on a line of its own.`;
}

export class Delivery extends Batch {
  saving = new Slot();

  /** With no `recipients`, there is one copy of each file, whose recipient is null. */
  constructor(files, recipients, options) {
    const names = recipients.length ? recipients : [null];
    const firsts = files.map((chosen) => ({ ...chosen, recipient: names[0] }));
    super([
      ...firsts,
      ...names.slice(1).flatMap((recipient) => firsts.map((first) => ({ ...first, recipient, first }))),
    ]);
    Object.assign(this, { recipients: names, folders: foldersFor(recipients), options });
  }

  /** Make the copies that are missing. `permissions` may differ from one try to the next. */
  mark(permissions) {
    this.run(async ({ file, recipient, first }, signal) => {
      // A file's first copy shows whether it can be marked and whether it was marked before, for all of its recipients.
      await first?.task.finished;
      if (isFinal(first?.task.error)) throw first.task.error;
      const fresh = first?.task.value?.replaced === 0;
      const fields = {
        picture: file,
        recipient,
        ...this.options,
        ...permissions,
        ...(fresh && { fresh, replace: false }),
      };
      return received(await this.inTurn(signal, () => upload("mark", fields, signal)));
    });
  }

  /** A copy whose record is gone or nameless could not be traced, so it must not be handed out. */
  forget(isGone) {
    for (const job of this.jobs.filter(({ recipient, task }) => isGone({ recipient, id: task.value?.id }))) {
      job.task.cancel();
      job.task = new Task(() =>
        Promise.reject(
          new Error("a copy was withdrawn, because its record or its recipient was taken out of the ledger"),
        ),
      );
    }
  }

  get isSaved() {
    return !this.busy && this.done.every(({ task }) => task.value.isSaved);
  }

  /** Download the copies of `recipients`. Copies look alike, so the download is named for whom it is. */
  async save(recipients) {
    const jobs = this.done.filter((job) => recipients.includes(job.recipient));
    const copies = jobs.map((job) => job.task.value);
    const isShared = recipients.length > 1;
    const whose = isShared ? " for everybody" : recipients[0] ? ` for ${this.folders.get(recipients[0])}` : " marked";
    if (this.jobs.length === this.recipients.length && !isShared) {
      save(copies[0].file, extended(copies[0].file.name, whose));
    } else {
      const foldersOf = ({ recipient, path }) => [
        ...(isShared ? [this.folders.get(recipient)] : []),
        ...path.split("/").slice(0, -1),
      ];
      await saveZip(
        jobs.map((job) => ({ file: job.task.value.file, folders: foldersOf(job) })),
        `Copies${whose}`,
      );
    }
    for (const copy of copies) copy.isSaved = true;
  }
}
