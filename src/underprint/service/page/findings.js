// What was found in one file.

import { json, upload } from "./api.js";
import { drawnByServer } from "./canvas.js";
import { save } from "./downloads.js";
import { Facts, Recorded, TaskOutcome, Verdict } from "./outcomes.js";
import { Figure, Outlines } from "./pictures.js";
import { html, state } from "./state.js";
import { STATUSES, editsUndone, isRecorded, keyName, listed, odds, quoted, sentence } from "./words.js";

const jpeg = (base64) => `data:image/jpeg;base64,${base64}`;

/** The pictures that carry marks. The marks are numbered through the file, if there are several. */
function figuresOf({ exhibit, marks }) {
  let count = 0;
  return exhibit.figures.map((figure) => ({
    ...figure,
    marks: figure.marks.map((mark) => ({ ...mark, number: marks.length > 1 && ++count })),
  }));
}

const marksOf = (result) => figuresOf(result).flatMap((figure) => figure.marks);

const nothingFound = ({ caveat }) => (caveat ? "No mark in the part that was searched" : "No mark found");

/** A few words for each different thing that was found. */
export function summaryOf(result) {
  if (!result.found) return [nothingFound(result)];
  if (result.owners) return result.owners.map((name) => `Mark of ${name}`);
  return [
    ...new Set(
      marksOf(result).map(({ status, recipient }) => (recipient ? `Copy for ${recipient}` : STATUSES[status][0])),
    ),
  ];
}

function headlineOf(result, marks) {
  if (!result.found) return { title: nothingFound(result), tone: result.caveat ? "doubtful" : "" };
  if (result.owners) return { title: "Mark found", tone: "good" };
  const title = marks.length > 1 ? `${marks.length} marks found` : "Your mark is here";
  return { title, tone: marks.some(({ status }) => isRecorded(status)) ? "good" : "doubtful" };
}

export function Finding({ job, slot }) {
  const result = job.task.value;
  const marks = result.exhibit ? marksOf(result) : [];
  return html`
    <${Verdict} ...${headlineOf(result, marks)}>
      <p class="faint">${quoted(job.path)}</p>
      ${!result.found ? html`<${Absence} result=${result} />` : result.owners && html`<${PublicMarks}
        owners=${result.owners} />`}
      ${marks.map((mark) => html`<${OwnMark} mark=${mark} geometry=${marks.length === 1 && result.geometry} />`)}
      ${result.caveat && html`<p>${sentence(result.caveat)}</p>`}
      <${Receipts} job=${job} slot=${slot} />
    <//>`;
}

const Absence = ({ result }) => html`
  <p>It shows no sign of ${state.session.token ? "your keys" : "the keys that are open to public checks"}.</p>
  ${result.missing_keys?.length > 0 && html`<p>Your ledger also has copies under keys that are not on this host. Add
    those keys to look for their marks.</p>`}
  <p class="faint">That does not prove it was never marked: heavy edits can remove a mark.</p>`;

const PublicMarks = ({ owners }) => html`
  <p>This picture carries the mark of <strong>${listed(owners, " and ")}</strong>.</p>
  <p class="faint">A false match happens less than once in a billion checks. A mark shows who marked a picture, not who
    made it.</p>`;

function OwnMark({ mark: { number, status, recipient, original, place, payload, key, zeros, needed_keys }, geometry }) {
  const [headline, meaning] = STATUSES[status];
  const nobody = { traced: "No recipient was named", erased: "Recipient erased" }[status] ?? "Nobody is named";
  const facts = {
    Where: place && quoted(place),
    "It says": !original && payload && quoted(payload),
    "It was": geometry && editsUndone(geometry),
    Key: quoted(keyName(key)),
    "Keys needed": needed_keys.join(", "),
  };
  return html`
    <div class="mark">
      <h3>${number && `${number}. `}${headline}</h3>
      <p>${meaning}</p>
      ${original && html`<${Recorded} thumbnail=${jpeg(original.thumbnail)} recipient=${recipient} nobody=${nobody}
        name=${original.name} date=${original.marked_at} />`}
      <${Facts} of=${facts} />
      <p class="faint">The chance of evidence this strong without a mark is
        under ${odds(zeros)}. That says nothing about who passed it on.</p>
    </div>`;
}

function Receipts({ job, slot }) {
  const { receipt, exhibit } = job.task.value;
  const namesSomebody = exhibit && marksOf(job.task.value).some((mark) => mark.recipient);
  const saveReceipt = (text) => save(new Blob([text]), `${job.file.name}.receipt`);
  const attest = () =>
    slot.start([job], async (signal) => {
      const attested = await json(await upload("detect", { picture: job.file, attest: true }, signal));
      if (!attested.marks.some(({ trace }) => trace?.record.recipient))
        throw new Error("the ledger no longer names a recipient for it; check it again");
      saveReceipt(attested.receipt);
    });
  return (
    receipt &&
    html`
    <button onClick=${() => saveReceipt(receipt)}>Download the signed receipt</button>
    ${namesSomebody && html`<button class="quiet" onClick=${attest}>Download one that names the recipient</button>`}
    <${TaskOutcome} task=${slot.of([job])} about=${job.path} />`
  );
}

/** Each picture that carries a mark. The server draws them, since a browser may turn one otherwise. */
export function MarkedPictures({ job, slot }) {
  const figures = figuresOf(job.task.value);
  const small = async ({ preview }) => {
    const image = Object.assign(new Image(), { src: jpeg(preview) });
    await image.decode();
    return image;
  };
  const pictures = slot.follow([job.task], (signal) =>
    Promise.all(
      figures.map((figure) =>
        figure.marks[0].place ? small(figure) : drawnByServer(job.file, signal).catch(() => small(figure)),
      ),
    ),
  ).value;
  return html`
    <div class=${figures.length > 1 ? "gallery" : undefined}>
      ${pictures?.map((picture, index) => {
        const { marks } = figures[index];
        const caption = html`${quoted(job.path)}${marks[0].place && html`, ${quoted(marks[0].place)}`}`;
        return html`<${Figure} picture=${picture} label="The picture, with each mark outlined"
          caption=${caption}><${Outlines} marks=${marks} /><//>`;
      })}
    </div>`;
}
