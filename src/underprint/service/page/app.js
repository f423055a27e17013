// The frame around the screens, signing in, and moving from one screen to another.

import { refreshOwner, signIn, signOut, storedToken } from "./api.js";
import { Check } from "./check.js";
import { Field, submitting } from "./controls.js";
import { Dialog, confirmFirst } from "./dialog.js";
import { Edits } from "./edits.js";
import { Hide } from "./hide.js";
import { Keys } from "./keys.js";
import { Ledger } from "./ledger.js";
import { Mark } from "./mark.js";
import { Heading, Problem, TaskOutcome, Trouble } from "./outcomes.js";
import { Reveal } from "./reveal.js";
import { drawWith, html, redraw, state } from "./state.js";
import { Slot } from "./tasks.js";
import { render } from "./vendor-preact.js";

const TOKEN_CHECK_MS = 20_000;
const FOR_OWNERS = {
  mark: ["Mark", Mark],
  check: ["Check", Check],
  edits: ["Try edits", Edits],
  hide: ["Hide", Hide],
  reveal: ["Reveal", Reveal],
  ledger: ["Ledger", Ledger],
  keys: ["Keys", Keys],
};
const FOR_VISITORS = { check: ["Check", Check], "sign-in": ["Sign in", SignIn] };

const hasUnsavedWork = () => state.session.screens.some((screen) => screen.hasUnsavedWork);

class SigningIn {
  token = "";
  attempt = new Slot();
}

function SignIn() {
  const screen = state.session.screen(SigningIn);
  const token = screen.token.trim();
  const submit = () =>
    screen.attempt.start([token], async (signal) => {
      await signIn(token, signal);
      location.hash = "mark";
    });
  return html`
    <div class="narrow">
      <${Heading} title="Sign in">Paste the token that the host's operator gave you. The operator makes one
        with <code>underprint tokens new</code>.<//>
      ${state.whySignedOut && !screen.attempt.task && html`<div role="alert"><${Problem}
        error=${{ message: state.whySignedOut }} /></div>`}
      <form class="card" onSubmit=${submitting(submit)}>
        <${Field} of=${screen} name="token" label="Token" type="password" required />
        <button class="primary">Sign in</button>
      </form>
      <${TaskOutcome} task=${screen.attempt.of([token])} />
    </div>`;
}

function leave() {
  if (!hasUnsavedWork()) return signOut();
  const body = () => html`<p>Some marked copies have not been downloaded.</p>`;
  confirmFirst({ title: "Sign out?", body, yes: "Sign out", action: () => signOut() });
}

let shown;

function draw() {
  const { session } = state;
  const screens = session.token ? FOR_OWNERS : FOR_VISITORS;
  const name = Object.keys(screens).find((name) => location.hash === `#${name}`) ?? Object.keys(screens)[0];
  const [title, Screen] = screens[name];
  const hasMoved = shown && shown !== Screen;
  if (hasMoved) for (const screen of session.screens) screen.enter?.();
  const link = ([each, [words]]) =>
    html`<a key=${each} href="#${each}" aria-current=${each === name ? "page" : undefined}>${words}</a>`;
  render(
    html`
    <header class=${session.token ? "signed-in" : ""}>
      <p class="brand"><img src="icon.svg" alt="" width="28" height="28" />Underprint</p>
      <nav aria-label="Tasks">${Object.entries(screens).map(link)}</nav>
      ${session.token && html`<p class="account"><bdi>${session.owner.name}</bdi><button class="quiet"
        onClick=${leave}>Sign out</button></p>`}
    </header>
    <main key=${session}><${Trouble} /><${Screen} /><${Dialog} /></main>`,
    document.getElementById("page"),
  );
  document.title = `${title} \u00b7 Underprint`;
  shown = Screen;
  if (hasMoved) {
    scrollTo(0, 0);
    document.querySelector("h1").focus({ preventScroll: true });
  }
}

/** A link's token comes in the fragment, which browsers never send, and is wiped from the address at once. */
function tokenInLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) history.replaceState(null, "", location.pathname + location.search);
  return token;
}

const signInWith = (token) => signIn(token, state.session.ended).catch((error) => signOut(error.message));

addEventListener("hashchange", () => {
  const token = tokenInLink();
  if (token) signInWith(token);
  else refreshOwner();
  redraw();
});
addEventListener("beforeunload", (event) => hasUnsavedWork() && event.preventDefault());

// A token can be revoked from elsewhere, and names must not stay on the screen then.
const checkToken = () => document.hidden || refreshOwner();
for (const name of ["focus", "online", "visibilitychange"]) addEventListener(name, checkToken);
setInterval(checkToken, TOKEN_CHECK_MS);

const token = tokenInLink() ?? storedToken();
if (token) await signInWith(token);
drawWith(draw);
