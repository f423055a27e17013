// Signing in, and moving between the page's views.

import { Refusal, session } from "./api.js";
import "./check.js";
import { $, onSubmit, report, sentence } from "./dom.js";
import * as edits from "./edits.js";
import "./hiding.js";
import * as keys from "./keys.js";
import * as ledger from "./ledger.js";
import "./mark.js";

const REFRESHERS = { edits: edits.refresh, keys: keys.refresh, ledger: ledger.refresh };

const complain = (error) => ($("#page-problem").textContent = sentence(error.message));

async function signIn(token) {
  session.begin(token);
  try {
    $("#owner-name").textContent = (await keys.loadOwner()).name;
  } catch (error) {
    if (error instanceof Refusal) session.end();
    throw error;
  }
  document.body.classList.add("signed-in");
}

function showView({ focus }) {
  const signedIn = document.body.classList.contains("signed-in");
  const links = [...document.querySelectorAll(signedIn ? "nav a:not(.visitor)" : "nav a:not(.owner)")];
  const chosen = links.find((link) => link.hash === location.hash) ?? links[0];
  const name = chosen.hash.slice(1);
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link === chosen ? "page" : null;
  for (const view of document.querySelectorAll("section")) view.hidden = view.id !== `${name}-view`;
  document.title = `${chosen.textContent} \u00b7 Underprint`;
  if (focus) $(`#${name}-view h1`).focus({ preventScroll: true });
  REFRESHERS[name]?.().catch(complain);
}

/** A link's token comes in the fragment, which browsers never send, and is wiped from the address at once. */
function tokenInLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) history.replaceState(null, "", location.pathname);
  return token;
}

addEventListener("hashchange", () => {
  const token = tokenInLink();
  if (token) {
    session.begin(token);
    return location.reload();
  }
  $("#page-problem").textContent = "";
  showView({ focus: true });
});

onSubmit($("#sign-in-form"), () =>
  report($("#sign-in-outcome"), async () => {
    await signIn($("#sign-in-form").elements.token.value.trim());
    $("#sign-in-form").reset();
    location.hash = "mark";
  }),
);

$("#sign-out").addEventListener("click", () => {
  session.end();
  location.reload(); // which also forgets every picture and name on the page
});

const token = tokenInLink() ?? session.token;
if (token) await signIn(token).catch(complain);
showView({ focus: false });
