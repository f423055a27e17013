// Building the page. Strings only ever become text nodes, so a name can never turn into markup.

export const $ = (selector) => document.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

/** Someone's own words, kept from reordering the sentence around them. */
export const quoted = (text) => element("bdi", {}, text);

export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

export const moment = (iso) => new Date(iso).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export function verdictCard(tone, headline, ...children) {
  return element("div", { className: `card verdict ${tone}` }, element("h2", {}, headline), ...children);
}

export function facts(pairs) {
  const rows = Object.entries(pairs).filter(([, value]) => value);
  return element("dl", {}, ...rows.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
}

export const actions = (...buttons) => element("div", { className: "actions" }, ...buttons);

const addresses = new Map();

/** An address for `blob`, which frees the one that `slot` had before. */
export function addressOf(blob, slot) {
  URL.revokeObjectURL(addresses.get(slot));
  addresses.set(slot, URL.createObjectURL(blob));
  return addresses.get(slot);
}

export function downloadLink(label, file, className = "") {
  return element("a", { className: `button ${className}`, href: addressOf(file, label), download: file.name }, label);
}

/** Show a blob or an address in `figure`, which stays hidden if this browser cannot draw it. */
export async function showPicture(figure, source, caption = "") {
  const image = figure.querySelector("img");
  figure.querySelector("figcaption").textContent = caption;
  const address = (image.src = source instanceof Blob ? addressOf(source, figure) : source);
  const drawn = await image.decode().then(() => true, () => false);
  if (image.src !== address) return;
  fitFrame(figure, image.naturalWidth / image.naturalHeight);
  figure.hidden = !drawn;
}

export const fitFrame = (figure, ratio) => figure.style.setProperty("--ratio", ratio);

const latestTasks = new Map();

/**
 * Fill `outcome` with what `task` returns, or with its error. A task that a later one has overtaken is dropped, and
 * can ask `isCurrent` before it shows anything itself: a verdict must never stand beside the wrong picture.
 */
export async function report(outcome, task) {
  const isCurrent = () => latestTasks.get(outcome) === task;
  latestTasks.set(outcome, task);
  outcome.ariaBusy = "true";
  const shown = await task(isCurrent).catch((error) => element("p", { className: "problem" }, sentence(error.message)));
  if (!isCurrent()) return;
  outcome.replaceChildren(shown ?? "");
  outcome.ariaBusy = "false";
}

/** Withdraw a result once its form changes, lest a copy that was made for one recipient be sent to the next. */
export function withdrawOnChange(form, outcome) {
  form.addEventListener("input", () => report(outcome, async () => null));
}

export function onSubmit(form, action) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
}
