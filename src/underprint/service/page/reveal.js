// Revealing every secret that a picture holds for the owner's keys.

import { received, upload } from "./api.js";
import { save, saveZip } from "./downloads.js";
import { Drop } from "./drop.js";
import { Facts, Heading, TaskOutcome, Verdict } from "./outcomes.js";
import { Preview } from "./pictures.js";
import { html, set, state } from "./state.js";
import { Slot } from "./tasks.js";
import { counted, explained, keyName, quoted, sentence } from "./words.js";

class Revealing {
  files = [];
  revealing = new Slot();
  saving = new Slot();
  previews = [];

  choose(files) {
    set(this, { files, previews: [] });
    this.revealing.start([files], (signal) =>
      secretsIn(
        files.map(({ file }) => file),
        signal,
      ),
    );
  }
}

/** The secrets, or the reason why there are none. */
async function secretsIn(container, signal) {
  const secrets = [];
  try {
    do secrets.push(received(await upload("reveal", { container, number: secrets.length + 1 }, signal)));
    while (secrets.length < secrets[0].secrets);
  } catch (error) {
    if (error.status !== 404) throw error;
    return { secrets: [], reason: explained(error) };
  }
  return { secrets };
}

export function Reveal() {
  const screen = state.session.screen(Revealing);
  const task = screen.revealing.of([screen.files]);
  const about = screen.files.map(({ path }) => path).join(", ");
  const show = ({ secrets, reason }) =>
    secrets.length
      ? html`<${Secrets} screen=${screen} secrets=${secrets} />`
      : html`<${Verdict} title="No secret came back"><p class="faint">${quoted(about)}</p><p>${sentence(reason)}</p><//>`;
  const preview = ({ file }, index) =>
    file.type.startsWith("image/") &&
    html`
    <${Preview} file=${file} slot=${(screen.previews[index] ??= new Slot())} label="The secret"
      caption=${quoted(file.name)} />`;
  return html`
    <${Heading} title="Reveal a secret">Get back what was hidden with one of your keys.<//>
    <div class="bench">
      <div class="inputs">
        <${Drop} of=${screen} takes="several" title="Drop a picture here" onFiles=${(files) => screen.choose(files)}>
          or choose one. If a secret is spread over several, choose them all.
        <//>
      </div>
      <div class="side">
        <${TaskOutcome} task=${task} waiting="Looking\u2026" show=${show} about=${about} />
        ${!task && html`<div class="card hint"><h2>Nothing to set</h2><p>The key, the method and the secret's size are
          worked out.</p></div>`}
      </div>
      <div class="stage">${task?.value?.secrets.map(preview)}</div>
    </div>`;
}

function Secrets({ screen, secrets }) {
  const isCoarse = secrets.some(({ coarse }) => coarse);
  const keys = [...new Set(secrets.map(({ key }) => keyName(key)))].join(", ");
  const row = ({ file }) => html`
    <li>
      <span>${quoted(file.name)}<small>${Math.ceil(file.size / 1000).toLocaleString()} kB</small></span>
      <button class="quiet" aria-label="Download ${file.name}" onClick=${() => save(file)}>Download</button>
    </li>`;
  const saveAll = () => screen.saving.start([secrets], () => saveZip(secrets, "Secrets"));
  return html`
    <${Verdict} tone=${isCoarse ? "doubtful" : "good"} title="Revealed ${counted(secrets.length, "secret")}">
      ${isCoarse && html`<p>The picture was damaged on its way, so only a rough version of the secret is left.</p>`}
      <${Facts} of=${{ Method: secrets[0].method, Key: quoted(keys) }} />
      <ul class="rows">${secrets.map(row)}</ul>
      ${secrets.length > 1 && html`<button class="primary" onClick=${saveAll}>Download all as a ZIP</button>`}
      <${TaskOutcome} task=${screen.saving.of([secrets])} />
    <//>`;
}
