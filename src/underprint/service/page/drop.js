// A place to drop files and folders. It is the label of a real file input, which is what keyboards and phones use.

import { html, set, state } from "./state.js";
import { counted, quoted } from "./words.js";

const isHidden = (name) => name.startsWith(".") || /^(thumbs\.db|desktop\.ini|__MACOSX)$/i.test(name);
const byPath = (first, second) => first.path.localeCompare(second.path, undefined, { numeric: true });

/** A file that was chosen, with its `path` inside what was chosen. */
export const chosen = (file, path = file.name) => ({ file, path });

async function filesIn(entry) {
  if (entry.isFile) return [chosen(await new Promise(entry.file.bind(entry)), entry.fullPath.slice(1))];
  const [reader, entries] = [entry.createReader(), []];
  // A folder is listed a hundred entries at a time.
  for (let more; (more = await new Promise(reader.readEntries.bind(reader))).length;) entries.push(...more);
  return (await Promise.all(entries.filter(({ name }) => !isHidden(name)).map(filesIn))).flat();
}

async function dropped({ items }) {
  const lists = [...items]
    .filter(({ kind }) => kind === "file")
    .map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry?.isDirectory ? filesIn(entry) : [chosen(item.getAsFile())];
    });
  return (await Promise.all(lists)).flat();
}

function picked(input) {
  const files = [...input.files].map((file) => chosen(file, file.webkitRelativePath || file.name));
  input.value = ""; // so that the same file can be chosen again
  return files.filter(({ path }) => !path.split("/").slice(1).some(isHidden));
}

/** `of[name]` holds the chosen files. `takes` is "one", "several" or "folders". */
export function Drop({
  of,
  name = "files",
  takes = "one",
  title,
  role,
  onFiles = (files) => set(of, { [name]: files }),
  children,
}) {
  const files = of[name];
  const refusal = `${name}Refusal`;

  async function take(finding) {
    const mine = (of[`${name}Finding`] = finding);
    const found = await Promise.resolve(finding).catch(() => null);
    if (mine !== of[`${name}Finding`]) return;
    const why = !found
      ? "That folder cannot be read."
      : !found.length
        ? "There are no files in that. If it came from another site, save it first."
        : takes === "one" && found.length > 1
          ? `That is ${counted(found.length, "file")}, and this takes one.`
          : null;
    set(of, { [refusal]: why });
    if (!why) onFiles(found.sort(byPath));
  }

  const hover = (isOver) => () => state.dropTarget !== (isOver && name) && set(state, { dropTarget: isOver && name });
  const onDrop = (event) => {
    event.stopPropagation();
    event.preventDefault();
    hover(false)();
    take(dropped(event.dataTransfer));
  };
  const onChange = ({ target }) => take(picked(target));
  const summary = files.length === 1 ? quoted(files[0].path) : counted(files.length, "file");
  return html`
    <div class="choose" onDragOver=${hover(true)} onDragLeave=${hover(false)} onDrop=${onDrop}>
      <label class="drop ${files.length ? "filled" : ""} ${state.dropTarget === name ? "over" : ""}">
        <input type="file" name=${name} multiple=${takes !== "one"} onChange=${onChange} />
        ${files.length ? html`<strong>${role}${summary}</strong> <span>Change</span>` : html`<strong>${title}</strong> <span>${children}</span>`}
      </label>
      ${
        takes === "folders" &&
        html`
        <label class="quiet folder"><input type="file" webkitdirectory onChange=${onChange} />Choose a folder</label>`
      }
      ${of[refusal] && html`<p class="problem" role="alert">${of[refusal]}</p>`}
    </div>`;
}

// Left to itself, the browser would leave the page to show a file that was dropped beside its place.
const hasFiles = ({ dataTransfer }) => dataTransfer.types.includes("Files");
addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault());
addEventListener("drop", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  const places = document.querySelectorAll(".choose");
  if (places.length === 1 && !state.session.dialog)
    places[0].dispatchEvent(new DragEvent("drop", { dataTransfer: event.dataTransfer }));
});
