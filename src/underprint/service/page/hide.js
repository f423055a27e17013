// Hiding a secret in a cover.

import { received, upload } from "./api.js";
import { Choice, KeyChoice, Tick, keyOf, submitting } from "./controls.js";
import { save } from "./downloads.js";
import { Drop } from "./drop.js";
import { Facts, Heading, TaskOutcome, Verdict } from "./outcomes.js";
import { Preview } from "./pictures.js";
import { html, state } from "./state.js";
import { Slot } from "./tasks.js";
import { keyName, quoted } from "./words.js";

const AS_A_FILE = "Send it as a file. Apps that compress pictures would destroy the secret.";
const UNCROPPED = "Do not crop, turn or retouch it.";
const METHODS = {
  sealed: { survives: "Exact copies only (sealed)", holds: "Any file or picture, encrypted.", advice: AS_A_FILE },
  robust: {
    survives: "A chat app (robust)",
    holds: "About 4,000 bytes, or a rough picture, encrypted.",
    advice: UNCROPPED,
    format: "JPEG",
  },
  udh: { survives: "Mild noise (udh)", holds: "A picture, not encrypted. For research only.", advice: AS_A_FILE },
  "udh-robust": {
    survives: "JPEG or blur (udh-robust)",
    holds: "A small picture, not encrypted. For research only.",
    advice: UNCROPPED,
  },
  "udh-screen": {
    survives: "A photo of a screen (udh-screen)",
    holds: "A tiny picture, not encrypted. For research only.",
    advice: UNCROPPED,
  },
};

class Hiding {
  cover = [];
  secret = [];
  method = "sealed";
  key = null;
  exact = false;
  allow_loss = false;
  hiding = new Slot();
  preview = new Slot();
}

export function Hide() {
  const screen = state.session.screen(Hiding);
  const { method, exact, allow_loss } = screen;
  const [[cover], [secret], key] = [screen.cover, screen.secret, keyOf(screen)];
  const inputs = [cover, secret, method, key, exact, allow_loss];
  const task = screen.hiding.of(inputs);
  const fields = {
    cover: cover?.file,
    secret: secret?.file,
    method,
    format: METHODS[method].format,
    key,
    exact,
    allow_loss,
  };
  const hide = () => screen.hiding.start(inputs, (signal) => upload("hide", fields, signal).then(received));
  const show = ({ file, left_out }) => html`
    <${Verdict} tone="good" title="Hidden">
      <p>${METHODS[method].advice}</p>
      <${Facts} of=${{ Secret: quoted(secret.path), Key: quoted(keyName(key)), "Left out": left_out.join("; ") }} />
      <button class="primary" onClick=${() => save(file)}>Download the picture</button>
    <//>`;
  const caption = task?.value ? "The secret is in this picture." : "The cover. Nothing is hidden in it yet.";
  return html`
    <${Heading} title="Hide a secret in a picture">The result looks like the cover. Only your key brings the secret
      back.<//>
    <div class="bench">
      <div class="inputs pair">
        <${Drop} of=${screen} name="cover" title="The cover" role="Cover: ">Drop or choose the picture that others will
          see<//>
        <${Drop} of=${screen} name="secret" title="The secret" role="Secret: ">Drop or choose a picture, or any file<//>
      </div>
      <div class="side">
        <form class="card" onSubmit=${submitting(hide)}>
          <${Choice} of=${screen} name="method" label="What must it survive?"
            choices=${Object.entries(METHODS).map(([name, { survives }]) => [name, survives])} />
          <p class="faint">${METHODS[method].holds}</p>
          <${KeyChoice} of=${screen} />
          <${Tick} of=${screen} name="exact">A picture then keeps its name and its metadata.<//>
          <${Tick} of=${screen} name="allow_loss">Go on if animation, HDR or a C2PA signature would be lost.<//>
          <button class="primary" disabled=${!cover || !secret}>Hide it</button>
        </form>
        <${TaskOutcome} task=${task} waiting="Hiding\u2026" show=${show}
          about=${task && `${secret.path} in ${cover.path}`} offered=${["exact", "allow_loss"]} />
      </div>
      <div class="stage"><${Preview} file=${task?.value?.file ?? cover?.file} slot=${screen.preview} label="The cover"
        caption=${caption} /></div>
    </div>`;
}
