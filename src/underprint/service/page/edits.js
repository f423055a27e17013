// Editing a picture live, while the service looks for its mark.

import { json, upload } from "./api.js";
import { drawn, drawnHere, edited, isTransparent } from "./canvas.js";
import { Choice, Slider, Tick } from "./controls.js";
import { Drop, chosen } from "./drop.js";
import { Heading, Outcome, Problem, Verdict } from "./outcomes.js";
import { Figure } from "./pictures.js";
import { html, set, state } from "./state.js";
import { Slot, pause } from "./tasks.js";
import { STATUSES, isRecorded, odds } from "./words.js";

const LONGEST_EDITED = 2400; // a larger picture would not keep up with a slider
const FULL_GAUGE = 900; // powers of ten
const SLIDING_PAUSE_MS = 250;
const UNEDITED = { area: "100", angle: "0", quality: "95" };
const BACKDROPS = [
  ["white", "White"],
  ["gray", "Grey"],
  ["black", "Black"],
];

class Editing {
  files = [];
  backdrop = "white";
  map = false;
  source = new Slot();
  copy = new Slot();
  evidence = new Slot();

  constructor() {
    Object.assign(this, UNEDITED);
  }

  choose(files) {
    set(this, { files, ...UNEDITED });
  }
}

export function tryEditsOn(file) {
  state.session.screen(Editing).choose([chosen(file)]);
  location.hash = "edits";
}

/** The tasks that lead from the file to its evidence. Each follows the one before it. */
function tasksOf(screen, file) {
  const { area, angle, quality, backdrop, map } = screen;
  const source = screen.source.follow([file], async (signal) => {
    const picture = await drawn(file, signal, LONGEST_EDITED);
    return { picture, transparent: isTransparent(picture) };
  });
  const copy =
    source.value &&
    screen.copy.follow([source, area, angle, quality, backdrop], async (signal) => {
      await pause(0, signal);
      const blob = await edited(source.value.picture, { area, angle, quality, backdrop });
      const picture = await drawnHere(blob);
      if (!signal.aborted) source.value.lastDrawn = picture; // stands in while the next is drawn, lest the picture blink
      return blob;
    });
  const evidence =
    copy?.value &&
    screen.evidence.follow([copy, map], async (signal) => {
      await pause(SLIDING_PAUSE_MS, signal);
      const result = await json(await upload("detect", { picture: copy.value, map }, signal));
      const drawing = result.map && Object.assign(new Image(), { src: result.map });
      await drawing?.decode();
      return { ...result, drawing };
    });
  return { source, evidence, error: source.error ?? copy?.error ?? evidence?.error };
}

export function Edits() {
  const screen = state.session.screen(Editing);
  const [file] = screen.files;
  const { source, evidence, error } = file ? tasksOf(screen, file.file) : {};
  const result = evidence?.value;
  const { picture, transparent, lastDrawn } = source?.value ?? {};
  const isReduced = picture && Math.max(picture.width, picture.height) === LONGEST_EDITED;
  const caption = result?.drawing
    ? "Green shows where the mark was found."
    : isReduced && `Reduced to ${LONGEST_EDITED} pixels before these edits.`;
  return html`
    <${Heading} title="Try edits">Crop, turn and compress a marked picture, and watch how much evidence is left.<//>
    <div class="bench live">
      <div class="inputs">
        <${Drop} of=${screen} title="Drop a marked picture here" onFiles=${(files) => screen.choose(files)}>or choose
          one<//>
      </div>
      <div class="stage"><${Figure} picture=${result?.drawing ?? lastDrawn} label="The edited picture"
        caption=${caption} /></div>
      <div class="side">
        <${Outcome} busy=${Boolean(file && !result && !error)}>
          ${error ? html`<${Problem} error=${error} about=${file.path} />` : file && html`<${Evidence}
            result=${result} />`}
        <//>
        <div class="card">
          <${Slider} of=${screen} name="area" label="Crop" min="5" max="100"
            shown=${screen.area === "100" ? "none" : `to ${screen.area}% of the area`} />
          <${Slider} of=${screen} name="angle" label="Rotate" min="-180" max="180" shown="${screen.angle}\u00b0" />
          <${Slider} of=${screen} name="quality" label="JPEG quality" min="5" max="95" shown=${screen.quality} />
          ${transparent && html`<${Choice} of=${screen} name="backdrop" label="Backdrop" choices=${BACKDROPS} />`}
          <${Tick} of=${screen} name="map" label="Show where the mark is" />
          <button onClick=${() => set(screen, UNEDITED)}>Undo the edits</button>
        </div>
      </div>
    </div>`;
}

/** The card is as tall without a result as with one, so that the sliders never move under a finger. */
function Evidence({ result }) {
  const { found, log10_p = 0, alpha = 1e-9, trace, payload } = result ?? {};
  // A root keeps the threshold in view beside evidence that is a hundred times as strong.
  const share = (log10) => `${100 * Math.sqrt(Math.min(1, -log10 / FULL_GAUGE))}%`;
  const status = trace?.status ?? (payload ? "unknown id" : "no id");
  const words = found
    ? html`${STATUSES[status][0]}. Under ${odds(Math.floor(-log10_p))} unmarked pictures would score this high.`
    : result && "Too little evidence is left to tell this from an unmarked picture.";
  return html`
    <${Verdict} tone=${!found ? "" : isRecorded(status) ? "good" : "doubtful"}
      title=${!result ? "Looking\u2026" : found ? "Mark found" : "No mark found"}>
      <div class="gauge" aria-hidden="true"
        style=${{ "--evidence": share(log10_p), "--needed": share(Math.log10(alpha)) }}><div></div><small>needed</small></div>
      <p class="steady">${words}</p>
    <//>`;
}
