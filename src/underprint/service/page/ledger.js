// Searching the ledger.

import { ask } from "./api.js";
import { $, element, moment, onSubmit, quoted, sentence } from "./dom.js";

const TYPING_PAUSE_MS = 150;
const form = $("#ledger-form");
let next = null;
let latest = 0;
let pause;

export const refresh = () => search({});

onSubmit(form, refresh);
form.addEventListener("input", () => {
  clearTimeout(pause);
  pause = setTimeout(refresh, TYPING_PAUSE_MS);
});
$("#more-records").addEventListener("click", () => search({ after: next }));

async function search(position) {
  const mine = ++latest;
  const q = form.elements.q.value.trim();
  const page = await ask("GET", `ledger?${new URLSearchParams({ q, ...position })}`).catch((error) => error);
  if (mine !== latest) return;
  if (page instanceof Error) return ($("#ledger-status").textContent = sentence(page.message));
  if (!position.after) $("#records").replaceChildren();
  $("#records").append(...page.records.map((record) => element("li", {}, recordSummary(record))));
  next = page.next;
  $("#more-records").hidden = !next;
  const count = $("#records").children.length;
  const nothing = q ? "No copy matches." : "Nothing has been marked yet.";
  $("#ledger-status").textContent = count ? `${next ? "The newest " : ""}${count} ${count === 1 ? "copy" : "copies"}` : nothing;
}

export function recordSummary({ recipient, erased, picture_name, marked_at, thumbnail }, unnamed = "No recipient named") {
  const nobody = element("em", { className: "faint" }, erased ? "Recipient erased" : unnamed);
  return element(
    "div",
    { className: "recorded" },
    element("img", { src: thumbnail, alt: "" }),
    element(
      "div",
      {},
      element("strong", {}, recipient ? quoted(recipient) : nobody),
      element("small", {}, quoted(picture_name)),
      element("small", {}, moment(marked_at)),
    ),
  );
}
