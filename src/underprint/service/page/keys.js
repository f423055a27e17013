// An owner's keys, what the public may do with each, and the tokens that sign in.

import { ask, call } from "./api.js";
import { $, element, facts, moment, onSubmit, quoted, report } from "./dom.js";

const form = $("#key-form");
const outcome = $("#keys-outcome");
const SWITCHES = {
  public: ["Anyone may check pictures", "They get a verdict and your public name; never a score or a recipient."],
  public_manifests: ["Anyone may recover C2PA manifests", "They get all that you wrote in a picture's manifest."],
};

onSubmit(form, () =>
  report(outcome, async () => {
    const [file] = form.elements.file.files;
    const { label, passphrase } = form.elements;
    await call("POST", "keys", { label: label.value, key: await file?.slice(0, 1000).text(), passphrase: passphrase.value });
    form.reset();
    await refresh();
  }),
);

/** Fill the key menus, and give the owner's name and keys. */
export async function loadOwner() {
  const owner = await ask("GET", "owner");
  for (const choice of document.querySelectorAll(".key-choice")) {
    choice.hidden = owner.keys.length < 2;
    choice.querySelector("select").replaceChildren(...owner.keys.map((key) => new Option(key.label, key.fingerprint)));
  }
  return owner;
}

export async function refresh() {
  const [owner, tokens] = await Promise.all([loadOwner(), ask("GET", "tokens")]);
  $("#key-list").replaceChildren(...owner.keys.map((key) => keyCard(key, owner.name)));
  $("#token-list").replaceChildren(...tokens.map(tokenRow));
}

function keyCard(key, ownerName) {
  return element(
    "li",
    { className: "card" },
    element("h2", {}, key.label),
    facts({ Fingerprint: element("code", {}, key.fingerprint), Registered: moment(key.registered_at), "Public name": quoted(ownerName) }),
    ...Object.keys(SWITCHES).map((name) => keySwitch(key, name)),
  );
}

function keySwitch(key, name) {
  const box = element("input", { type: "checkbox", checked: key[name] });
  box.addEventListener("change", () =>
    report(outcome, async () => {
      try {
        key[name] = (await ask("PATCH", `keys/${key.fingerprint}`, { [name]: box.checked }))[name];
      } finally {
        box.checked = key[name];
      }
    }),
  );
  const [title, meaning] = SWITCHES[name];
  return element("label", { className: "tick" }, box, element("span", {}, element("strong", {}, title), meaning));
}

function tokenRow(token) {
  const revoke = () =>
    report(outcome, async () => {
      await call("DELETE", `tokens/${token.id}`);
      await refresh();
    });
  return element(
    "li",
    {},
    element("span", {}, quoted(token.label), element("small", {}, moment(token.created_at))),
    token.current
      ? element("small", {}, "In use here")
      : element("button", { className: "quiet", onclick: revoke, ariaLabel: `Revoke ${token.label}` }, "Revoke"),
  );
}
