// Checking a picture: in full for an owner, and by verdict alone for the public.

import { ask, formWith, session } from "./api.js";
import { $, downloadLink, element, facts, quoted, report, showPicture, verdictCard } from "./dom.js";
import { DropZone } from "./drop.js";
import { recordSummary } from "./ledger.js";
import { MAP_CAPTION, editsUndone, odds } from "./words.js";

const figure = $("#check-figure");
const paragraph = (...words) => element("p", {}, ...words);
const smallPrint = (...words) => element("p", { className: "faint" }, ...words);

new DropZone($("#check-drop"), (picture) => {
  $("#check-outcome").replaceChildren();
  figure.querySelector("img").alt = "The picture that is checked";
  showPicture(figure, picture);
  report($("#check-outcome"), async (isCurrent) => {
    const key = new URLSearchParams(location.search).get("key");
    const result = session.token
      ? await ask("POST", "detect", formWith({ picture, map: true }))
      : await ask("POST", "check", formWith({ picture, ...(key && { key }) }));
    if (!isCurrent()) return;
    if (result.map) await showPicture(figure, result.map, MAP_CAPTION);
    const card = !result.found ? nothingFound() : session.token ? ownersVerdict(result) : publicVerdict(result);
    if (result.caveat) card.append(paragraph(`Note that ${result.caveat}.`));
    if (result.receipt) card.append(downloadLink("Download the signed receipt", new File([result.receipt], `${picture.name}.receipt`)));
    return card;
  });
});

function nothingFound() {
  const keys = session.token ? "your keys" : "the keys that are open to public checks";
  return verdictCard(
    "",
    "No mark found",
    paragraph(`This picture shows no sign of ${keys}.`),
    smallPrint("That does not prove it was never marked: heavy edits can remove a mark."),
  );
}

function publicVerdict({ owners }) {
  const names = owners.flatMap((name) => [" and of ", element("strong", {}, quoted(name))]).slice(1);
  return verdictCard(
    "good",
    "Mark found",
    paragraph("This picture carries the mark of ", ...names, "."),
    smallPrint("A false match happens less than once in a billion checks. A mark shows who marked a picture, not who made it."),
  );
}

function ownersVerdict({ log10_p, payload, geometry, trace }) {
  const doubtful = trace && !["traced", "erased"].includes(trace.status);
  return verdictCard(
    doubtful ? "doubtful" : "good",
    doubtful ? (trace.matches ? "Your mark is here, but names nobody" : "Your mark, on other content") : "Your mark is here",
    paragraph(whoseCopy(trace, payload)),
    trace && recordSummary(trace.record, doubtful ? "Recipient withheld" : undefined),
    facts({ Payload: !trace && payload && quoted(payload), "It was": editsUndone(geometry) }),
    smallPrint("The chance of evidence this strong in an unmarked picture is under ", odds(log10_p), ". That says nothing about who passed it on."),
  );
}

function whoseCopy(trace, payload) {
  if (trace?.matches && !["traced", "erased"].includes(trace.status)) return "A later copy may have been made from this one, so blame nobody.";
  if (trace?.matches) return "It is this copy from your ledger:";
  if (trace) return "It does not look like the picture that was recorded. The mark may have been moved, so blame nobody.";
  return payload ? "It is not a copy from your ledger." : "It does not say which copy this is.";
}
