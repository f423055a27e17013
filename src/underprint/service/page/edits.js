// Editing a picture live, while the service looks for its mark.

import { ask, formWith } from "./api.js";
import { LONGEST_EDITED, editable, edited } from "./canvas.js";
import { $, element, report, showPicture, verdictCard } from "./dom.js";
import { DropZone } from "./drop.js";
import { MAP_CAPTION, odds } from "./words.js";

const FULL_GAUGE = 900; // powers of ten
const form = $("#edits-form");
const figure = $("#edits-figure");
const zone = new DropZone($("#edits-drop"), (file) => {
  decoded = null;
  form.reset();
});
let decoded = null;
let caption = "";
let version = 0;
let checking = false;

export const tryEditsOn = (file) => zone.take(file);

form.addEventListener("input", refresh);
form.addEventListener("reset", () => setTimeout(refresh));

export async function refresh() {
  const mine = ++version;
  const { area, angle, quality } = settings();
  $("#area-shown").value = area === 100 ? "none" : `to ${area}% of the area`;
  $("#angle-shown").value = `${angle}\u00b0`;
  $("#quality-shown").value = `quality ${quality}`;
  if (!zone.file || $("#edits-view").hidden) return;
  if (!checking) return checkUntilCurrent();
  // The picture follows the sliders at once, and the evidence catches up.
  await new Promise(requestAnimationFrame);
  const picture = mine === version && (await editedPicture().catch(() => null));
  if (picture && mine === version && checking) showPicture(figure, picture, caption);
}

/** One request at a time, however fast the sliders move. */
async function checkUntilCurrent() {
  checking = true;
  for (let checked; checked !== version; ) {
    checked = version;
    await report($("#edits-outcome"), async () => {
      const picture = await editedPicture();
      const result = await ask("POST", "detect", formWith({ picture, map: form.elements.map.checked }));
      if (checked === version) await showPicture(figure, result.map ?? picture, result.map ? MAP_CAPTION : caption);
      return evidenceCard(result);
    });
  }
  checking = false;
}

function settings() {
  const { area, angle, quality } = form.elements;
  return { area: area.valueAsNumber, angle: angle.valueAsNumber, quality: quality.valueAsNumber };
}

async function editedPicture() {
  decoded ??= editable(zone.file).catch(() => {
    figure.hidden = true;
    throw new Error("this browser cannot open that file; try a JPEG or a PNG");
  });
  const { picture, reduced } = await decoded;
  caption = reduced ? `Reduced to ${LONGEST_EDITED} pixels before these edits.` : "";
  return edited(picture, settings());
}

function evidenceCard({ found, log10_p, alpha, trace }) {
  // A root keeps the threshold in view beside evidence that is a hundred times as strong.
  const share = (log10) => `${100 * Math.sqrt(Math.min(1, -log10 / FULL_GAUGE))}%`;
  const gauge = element("div", { className: "gauge", ariaHidden: "true" }, element("div"), element("small", {}, "needed"));
  gauge.style.setProperty("--evidence", share(log10_p));
  gauge.style.setProperty("--needed", share(Math.log10(alpha)));
  const words = found
    ? ["Under ", odds(log10_p), " unmarked pictures would score this high. ", trace?.matches ? "It is traced to its copy." : "It is not traced to a copy."]
    : ["Too little evidence is left to tell this from an unmarked picture."];
  return verdictCard(found ? "good" : "", found ? "Mark found" : "No mark found", gauge, element("p", {}, ...words));
}
