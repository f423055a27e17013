// Hiding a secret in a cover, and revealing it.

import { Refusal, call, formWith, received } from "./api.js";
import { $, downloadLink, element, facts, onSubmit, report, showPicture, verdictCard, withdrawOnChange } from "./dom.js";
import { DropZone } from "./drop.js";

const form = $("#hide-form");
const cover = new DropZone($("#cover-drop"), hideIfReady, "Cover: ");
const secret = new DropZone($("#secret-drop"), hideIfReady, "Secret: ");

onSubmit(form, hide);
withdrawOnChange(form, $("#hide-outcome"));
new DropZone($("#reveal-drop"), reveal);

function hideIfReady() {
  if (cover.file && secret.file) hide();
}

function hide() {
  report($("#hide-outcome"), async (isCurrent) => {
    if (!cover.file || !secret.file) throw new Error("choose a cover and a secret first");
    $("#hide-figure").hidden = true;
    const hidden = await received(await call("POST", "hide", formWith({ cover: cover.file, secret: secret.file }, form)));
    if (!isCurrent()) return;
    await showPicture($("#hide-figure"), hidden.file, "The secret is in this picture.");
    const fragile = ["sealed", "udh"].includes(hidden.method);
    return verdictCard(
      "good",
      "Hidden",
      fragile && element("p", {}, "Send it as a file. Apps that compress pictures would destroy the secret."),
      facts({ Method: hidden.method, "Left out": hidden.left_out.join("; ") }),
      downloadLink("Download the picture", hidden.file, "primary"),
    );
  });
}

function reveal(container) {
  $("#reveal-figure").hidden = true;
  report($("#reveal-outcome"), async (isCurrent) => {
    try {
      const { file, method } = await received(await call("POST", "reveal", formWith({ container })));
      if (!isCurrent()) return;
      await showPicture($("#reveal-figure"), file, "The secret.");
      const size = `${Math.ceil(file.size / 1000).toLocaleString()} kB`;
      return verdictCard("good", "Revealed", facts({ Method: method, Size: size }), downloadLink("Download the secret", file, "primary"));
    } catch (error) {
      if (!(error instanceof Refusal && error.status === 404)) throw error;
      return verdictCard("", "Nothing here", element("p", {}, "This picture holds no secret for your keys."));
    }
  });
}
