// Handing files to the user, alone or as a ZIP.

import { downloadZip } from "./vendor-client-zip.js";

const SAVING_MS = 60_000; // a browser says nothing when it has read an address
const LONGEST_STEM = 100;

export function save(blob, name = blob.name) {
  // Without a type, no browser adds an extension or opens the file as a page of this site.
  const href = URL.createObjectURL(new Blob([blob], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), SAVING_MS);
}

/** A name that every system can unpack, and that leads out of no folder. */
export function safeName(name) {
  const safe = name.replace(/[<>:"/\\|?*\p{Cc}\u202a-\u202e\u2066-\u2069]|^\.|[. ]$/gu, "_");
  return /^(con|prn|aux|nul|com\d|lpt\d)(\.|$)/i.test(safe) ? `_${safe}` : safe;
}

/** `name` with `words` before its extension. */
export const extended = (name, words) => name.replace(/(\.[^./]+)?$/, (extension) => words + extension);

/** Gives each name back, numbered if it was given before. Most disks ignore case. */
export function distinctNames(numbered = extended) {
  const taken = new Set();
  const folded = (name) => name.normalize().toLowerCase();
  return (wanted) => {
    let name = wanted;
    for (let number = 2; taken.has(folded(name)); number++) name = numbered(wanted, ` (${number})`);
    taken.add(folded(name));
    return name;
  };
}

/** A folder's name for each of `names`. No two share one. */
export function foldersFor(names) {
  const distinct = distinctNames((name, number) => name + number);
  return new Map(names.map((name) => [name, distinct(safeName([...name].slice(0, LONGEST_STEM).join("")))]));
}

/** Save `entries`, each a `file` and the `folders` that lead to it. */
export async function saveZip(entries, name) {
  const distinct = distinctNames();
  const members = entries.map(({ file, folders = [] }) => ({
    input: file,
    name: distinct([...folders, file.name].map(safeName).join("/")),
  }));
  const zip = await downloadZip(members)
    .blob()
    .catch(() => {
      throw new Error("this browser has no room for a ZIP that large; take fewer files at a time");
    });
  save(zip, `${name}.zip`);
}
