// An owner's keys, what the public may do with each, and the tokens that sign in.

import { ask, call, received, refreshOwner, signOut } from "./api.js";
import { Field, Tick, submitting } from "./controls.js";
import { confirmFirst } from "./dialog.js";
import { save } from "./downloads.js";
import { Facts, Heading, Problem, TaskOutcome } from "./outcomes.js";
import { html, set, state } from "./state.js";
import { Slot } from "./tasks.js";
import { moment, quoted } from "./words.js";

const SHORTEST_PASSPHRASE = 12;
const KEY_FILE_BYTES = 2000;
const SWITCHES = {
  public: ["Anyone may check pictures", "They get a verdict and your public name; never a score or a recipient."],
  public_manifests: ["Anyone may recover C2PA manifests", "They get all that you wrote in a picture's manifest."],
};

class Managing {
  draft = { label: "", passphrase: "", file: null };
  adding = new Slot();
  changing = {};
  tokens = new Slot();

  enter() {
    this.tokens.clear();
    set(this.draft, { file: null }); // a file input is always drawn empty
  }
}

export function Keys() {
  const screen = state.session.screen(Managing);
  return html`
    <${Heading} title="Keys and tokens">Keys stay on this host, encrypted. One marks each copy, and all of them
      check.<//>
    <div class="bench">
      <ul class="inputs cards">
        ${state.session.owner.keys.map((key) => html`<${KeyCard} key=${key.fingerprint} screen=${screen}
          hosted=${key} />`)}
      </ul>
      <div class="side"><${NewKey} screen=${screen} /><${Tokens} screen=${screen} /></div>
    </div>`;
}

async function change({ fingerprint }, changes, signal) {
  await call("PATCH", `keys/${fingerprint}`, changes, signal);
  await refreshOwner();
}

function KeyCard({ screen, hosted }) {
  const { label, fingerprint, registered_at, retired_at } = hosted;
  const slot = (screen.changing[fingerprint] ??= new Slot());
  const flip = (changes) => slot.start([], (signal) => change(hosted, changes, signal));
  const facts = {
    Fingerprint: html`<code>${fingerprint}</code>`,
    Registered: moment(registered_at),
    Retired: retired_at && `${moment(retired_at)}. It still finds its marks.`,
    "Public name": quoted(state.session.owner.name),
    "Public link": hosted.public && html`<code>${location.origin}/?key=${fingerprint}</code>`,
  };
  const action = (verb, onClick) => html`<button aria-label="${verb}: ${label}" onClick=${onClick}>${verb}</button>`;
  return html`
    <li class="card">
      <h2>${quoted(label)}</h2>
      <${Facts} of=${facts} />
      ${Object.entries(SWITCHES).map(
        ([name, [title, meaning]]) => html`
        <${Tick} of=${hosted} name=${name} label=${title}
          onChange=${(ticked) => flip({ [name]: ticked })}>${meaning}<//>`,
      )}
      <div class="actions">
        ${action("Rename", () => rename(hosted))}
        ${action("Back up", () => backUp(hosted))}
        ${retired_at ? action("Use again", () => flip({ retired: false })) : action("Retire", () => retire(hosted))}
      </div>
      <${TaskOutcome} task=${slot.task} />
    </li>`;
}

function rename(hosted) {
  const draft = { label: hosted.label };
  confirmFirst({
    title: "Rename the key",
    body: () => html`<${Field} of=${draft} name="label" label="New name" maxlength="200" required />`,
    yes: "Rename it",
    action: (signal) => change(hosted, draft, signal),
  });
}

function retire(hosted) {
  confirmFirst({
    title: html`Retire ${quoted(hosted.label)}?`,
    body: () =>
      html`<p>It will no longer mark or hide. It will still find its marks and reveal its secrets, and you can use it
        again later.</p>`,
    yes: "Retire it",
    action: (signal) => change(hosted, { retired: true }, signal),
  });
}

function backUp({ label, fingerprint }) {
  const draft = { passphrase: "", again: "" };
  const secret = { of: draft, type: "password", autocomplete: "new-password", required: true };
  confirmFirst({
    title: html`Back up ${quoted(label)}`,
    body: () => html`
      <p>You get a key file that is locked by a passphrase. Nobody can recover the passphrase, so keep it safe.</p>
      <${Field} ...${secret} name="passphrase" label="Passphrase" note="At least ${SHORTEST_PASSPHRASE} characters" />
      <${Field} ...${secret} name="again" label="Once more" />`,
    yes: "Download the backup",
    async action(signal) {
      if ([...draft.passphrase].length < SHORTEST_PASSPHRASE)
        throw new Error(`the passphrase needs at least ${SHORTEST_PASSPHRASE} characters`);
      if (draft.passphrase !== draft.again) throw new Error("the two passphrases differ");
      save(received(await call("POST", `keys/${fingerprint}/backup`, { passphrase: draft.passphrase }, signal)).file);
    },
  });
}

/** Unlike `text()`, a FileReader also reads the UTF-16 that some Windows programs save. */
const textOf = (file) =>
  new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), {
      onload: () => resolve(reader.result),
      onerror: () => reject(new Error("it cannot be read; choose it again")),
    });
    reader.readAsText(file.slice(0, KEY_FILE_BYTES));
  });

function NewKey({ screen }) {
  const { draft } = screen;
  const add = () =>
    screen.adding.start([], async (signal) => {
      const { label, passphrase, file } = draft;
      const added = await ask("POST", "keys", { label, ...(file && { key: await textOf(file), passphrase }) }, signal);
      await refreshOwner();
      set(screen, { draft: { label: "", passphrase: "", file: null } });
      return added;
    });
  return html`
    <form key=${draft} class="card" onSubmit=${submitting(add)}>
      <h2>Add a key</h2>
      <${Field} of=${draft} name="label" label="Name" maxlength="200" required />
      <label>Key file to bring along <small>Optional</small><input type="file"
        onChange=${({ target }) => set(draft, { file: target.files[0] })} /></label>
      ${draft.file && html`<${Field} of=${draft} name="passphrase" label="Its passphrase" note="If it is locked"
        type="password" />`}
      <button class="primary">Add the key</button>
    </form>
    <${TaskOutcome} task=${screen.adding.task} about=${draft.file?.name}
      show=${({ label }) => html`<p class="card"><span>Added ${quoted(label)}.</span></p>`} />`;
}

function Tokens({ screen }) {
  const { value: tokens = [], error } = screen.tokens.follow([], (signal) => ask("GET", "tokens", null, signal));
  const revoke = ({ id, label, current }) =>
    confirmFirst({
      title: html`Revoke ${quoted(label)}?`,
      body: () =>
        html`<p>${current ? "You are using it, so you" : "Whoever uses it"} will be signed out. Only the host's
          operator can issue another.</p>`,
      yes: "Revoke it",
      async action(signal) {
        await call("DELETE", `tokens/${id}`, null, signal);
        if (current) signOut("you revoked the token that was in use here");
        else screen.tokens.clear();
      },
    });
  const row = (token) => html`
    <li key=${token.id}>
      <span>${quoted(token.label)}<small>${moment(token.created_at)}${token.current && ", in use here"}</small></span>
      <button class="quiet" aria-label="Revoke ${token.label}" onClick=${() => revoke(token)}>Revoke</button>
    </li>`;
  return html`<div class="card"><h2>Tokens</h2><ul class="rows">${tokens.map(row)}</ul>${error && html`<${Problem}
    error=${error} />`}</div>`;
}
