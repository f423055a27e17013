// Form controls. Each shows one field of the state, named by `of` and `name`, and changes it.

import { html, set, state } from "./state.js";
import { OPTIONS, keyName } from "./words.js";

export const bound = (of, name) => ({
  name,
  value: of[name],
  onInput: ({ target }) => set(of, { [name]: target.value }),
});

export const submitting = (action) => (event) => {
  event.preventDefault();
  action();
};

export const Field = ({ of, name, label, note, ...more }) =>
  html`<label>${label} ${note && html`<small>${note}</small>`}<input autocomplete="off" ...${bound(of, name)}
    ...${more} /></label>`;

export const Tick = ({
  of,
  name,
  label = OPTIONS[name],
  onChange = (ticked) => set(of, { [name]: ticked }),
  children,
}) => html`
  <label class="tick">
    <input type="checkbox" checked=${of[name]} onChange=${({ target }) => onChange(target.checked)} />
    <span><strong>${label}</strong> ${children}</span>
  </label>`;

export const Choice = ({ of, name, label, choices, value = of[name] }) => html`
  <label>${label}
    <select aria-label=${label} ...${bound(of, name)} value=${value}>
      ${choices.map(([value, words]) => html`<option key=${value} value=${value}>${words}</option>`)}
    </select>
  </label>`;

export const Slider = ({ of, name, label, shown, ...range }) => html`
  <label>${label} <small aria-hidden="true">${shown}</small>
    <input type="range" aria-label=${label} aria-valuetext=${shown} ...${range} ...${bound(of, name)} />
  </label>`;

/** The key that a screen uses: the one that was chosen there, or else the newest that is not retired. */
export const keyOf = (screen) => screen.key ?? state.session.owner.keys.find((key) => !key.retired_at)?.fingerprint;

export function KeyChoice({ of }) {
  // A chosen key stays chosen even if it is retired, lest another be used unnoticed.
  const keys = state.session.owner.keys.filter((key) => !key.retired_at || key.fingerprint === of.key);
  const choices = keys.map((key) => [key.fingerprint, keyName(key.fingerprint) + (key.retired_at ? " (retired)" : "")]);
  return keys.length > 1 && html`<${Choice} of=${of} name="key" label="Key" choices=${choices} value=${keyOf(of)} />`;
}
