// Evidence in plain words.

import { element } from "./dom.js";

export const MAP_CAPTION = "Green shows where the mark was found.";

/** "1 in 10^n", rounded so as never to overstate the evidence. */
export function odds(log10) {
  return element("span", {}, "1\u00a0in\u00a010", element("sup", {}, String(Math.floor(-log10))));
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
