// What the service says, in the page's own words.

import { html, state } from "./state.js";

/** The labels of the switches, by the fields that they set. */
export const OPTIONS = {
  strong: "Stronger mark",
  replace: "Replace an earlier mark",
  allow_loss: "Allow loss",
  exact: "Hide the file as it is",
};

/** For each status of a trace: a few words, and what they mean. Only "traced" ever comes with a name. */
export const STATUSES = {
  traced: ["Traced to a copy", "The mark is in your ledger, and this shows the picture that was recorded."],
  erased: ["Recipient erased", "This is a copy from your ledger, but its recipient's name was erased."],
  "key needed": [
    "Another key is needed",
    "A later copy may have been made from this one, under a key that is not on this host. Add that key and check again. Until then, blame nobody.",
  ],
  overlapped: [
    "Two marks in one place",
    "Another mark lies in the same place, and either could be the later one. Blame nobody.",
  ],
  overwritten: ["Marked again later", "This copy was later marked again for somebody else, so this mark names nobody."],
  "other content": [
    "Mark on other content",
    "This does not look like the picture that was recorded. The mark may have been moved, so blame nobody.",
  ],
  "unknown id": [
    "Not in your ledger",
    "Your key made this mark, but your ledger has no record of it. It was made elsewhere, or its record was deleted.",
  ],
  "no id": [
    "Mark without a readable id",
    "Your mark is here, but it does not say which copy this is. It may be a plain mark, a worn one, or a blend of copies.",
  ],
};

export const isRecorded = (status) => ["traced", "erased"].includes(status);

export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

/** An error's cause, and its fix if that can be done here. `offered` are the options that the screen has. */
export function explained({ message, hint }, offered = []) {
  const options = [...(hint ?? "").matchAll(/{(\w+)}/g)].map(([, name]) => name);
  if (!hint || !options.every((name) => offered.includes(name))) return message;
  if (/\binstall\b/.test(hint)) return `${message}; the host's operator can fix this`;
  return `${message}; ${hint.replace(/{(\w+)}/g, (_, name) => `\u201c${OPTIONS[name]}\u201d`)}`;
}

/** Someone's own words, kept from reordering the sentence around them. */
export const quoted = (text) => html`<bdi>${text}</bdi>`;

export const listed = (names, between) => names.map((name, index) => [index > 0 && between, quoted(name)]);

export const counted = (count, one, many = `${one}s`) => `${count.toLocaleString()} ${count === 1 ? one : many}`;

export const countedCopies = (count) => counted(count, "copy", "copies");

export const moment = (iso) => new Date(iso).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export const odds = (zeros) =>
  html`<span>1\u00a0in\u00a010<span class="unseen"> to the power of </span><sup>${zeros}</sup></span>`;

/** A key's name, with the start of its fingerprint if the name alone does not tell it apart. */
export function keyName(fingerprint) {
  const { keys } = state.session.owner;
  const label = keys.find((key) => key.fingerprint === fingerprint)?.label ?? "Key";
  return keys.filter((key) => key.label === label).length === 1 ? label : `${label} (${fingerprint.slice(0, 8)})`;
}

export function editsUndone({ scale, rotation, mirrored, aspect }) {
  const edits = [
    Math.abs(rotation) >= 1 && `turned ${Math.round(Math.abs(rotation))}\u00b0 ${rotation > 0 ? "left" : "right"}`,
    scale > 1.04 && `cropped to about ${Math.round(100 / scale ** 2)}%`,
    scale < 0.96 && "set in a larger picture",
    mirrored && "mirrored",
    Math.abs(aspect - 1) > 0.03 && "stretched",
  ];
  return edits.filter(Boolean).join(", ");
}
