// Marking a picture, and comparing it with its original.

import { call, formWith, received } from "./api.js";
import { AMPLIFICATION, amplifiedChange, preview } from "./canvas.js";
import { $, actions, downloadLink, element, facts, fitFrame, onSubmit, quoted, report, verdictCard, withdrawOnChange } from "./dom.js";
import { DropZone } from "./drop.js";
import { tryEditsOn } from "./edits.js";

const form = $("#mark-form");
const zone = new DropZone($("#mark-drop"), mark);
let views = {};

onSubmit(form, mark);
withdrawOnChange(form, $("#mark-outcome"));
$("#compare-with").addEventListener("change", showChosenView);
$("#divider").addEventListener("input", ({ target }) => $(".compare").style.setProperty("--divider", `${target.value}%`));
$("#mark-sample").addEventListener("click", async () => {
  zone.take(new File([await (await fetch("sample.jpg")).blob()], "coffee.jpg"));
});

function mark() {
  report($("#mark-outcome"), async (isCurrent) => {
    const original = zone.file;
    if (!original) throw new Error("choose a picture first");
    $("#mark-sample").hidden = $("#comparison").hidden = true;
    const recipient = form.elements.recipient.value.trim();
    const marked = await received(await call("POST", "mark", formWith({ picture: original }, form)));
    if (!isCurrent()) return;
    const compared = await compare(original, marked.file);
    tryEditsOn(marked.file);
    return verdictCard(
      "good",
      "Marked and recorded",
      facts({
        "Copy for": recipient ? quoted(recipient) : "Nobody in particular",
        Fidelity: `${marked.psnr.toFixed(1)} dB PSNR`,
        "Left out": marked.left_out.join("; "),
      }),
      !compared && element("p", { className: "faint" }, "This browser cannot show this format, so there is no preview."),
      actions(downloadLink("Download", namedFor(recipient, marked.file), "primary"), element("a", { className: "button", href: "#edits" }, "Try edits on it")),
    );
  });
}

/** Copies look alike, so only their names keep them from being mixed up. */
function namedFor(recipient, file) {
  return recipient ? new File([file], file.name.replace(/\.\w+$/, (extension) => ` for ${recipient}${extension}`), { type: file.type }) : file;
}

async function compare(original, marked) {
  try {
    const [before, after] = await Promise.all([preview($("#before"), original), preview($("#after"), marked)]);
    fitFrame($("#comparison"), after.width / after.height);
    views = { marked: after, change: amplifiedChange(before, after) };
  } catch {
    return false;
  }
  showChosenView();
  $("#comparison").hidden = false;
  return true;
}

function showChosenView() {
  const chosen = $("#compare-with :checked").value;
  $("#after").getContext("2d").putImageData(views[chosen], 0, 0);
  $("#after-tag").textContent = $("#after").ariaLabel = chosen === "marked" ? "After" : `The change \u00d7${AMPLIFICATION}`;
}
