// Calls to the service, and signing in and out.
// The token lives in this tab alone and is never a cookie, so no other site can borrow it.

import { Session, set, state } from "./state.js";
import { pause } from "./tasks.js";

const TAKING_BACK = ["detect", "preview", "reveal"]; // the calls with the larger limit
const LONGEST_WAIT_SECONDS = 60;
const MOST_TRIES = 30;
const UNREACHABLE = "the server cannot be reached; check your connection and try again";
const REVOKED =
  "you were signed out, because your token no longer works. It was revoked, or it came from a sign-in link and the server has been restarted";

/** The server's no. Its `hint` is the fix, with the names of fields in braces. */
class Refusal extends Error {
  constructor(status, { detail, cause, hint }) {
    super(cause ?? detail ?? `the server answered ${status}; try again shortly`);
    Object.assign(this, { status, hint });
  }
}

/** Whether the same request would be refused again, unlike one that met a busy server or a slow network. */
export const isFinal = (error) => error?.status < 500 && ![408, 429].includes(error.status);

async function send(token, method, path, body, signal) {
  const headers = token ? { Authorization: `Bearer ${encodeURIComponent(token)}` } : {};
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  for (let tries = 1; ; tries++) {
    const response = await fetch(`v1/${path}`, { method, headers, body, signal }).catch(unreachable);
    const blob = await response.blob().catch(unreachable);
    if (response.ok) return { headers: response.headers, blob };
    const seconds = Number(response.headers.get("Retry-After") ?? Infinity);
    if (response.status === 429 && seconds <= LONGEST_WAIT_SECONDS && tries < MOST_TRIES)
      await pause(1000 * seconds, signal);
    else throw new Refusal(response.status, await json({ blob }).catch(() => ({})));
  }
}

function unreachable() {
  throw new Error(UNREACHABLE);
}

export async function call(method, path, body, signal = state.session.ended) {
  const { session } = state;
  signal.throwIfAborted();
  try {
    return await send(session.token, method, path, body, signal);
  } catch (error) {
    if (error.status === 401 && session === state.session) signOut(REVOKED);
    throw error;
  }
}

export const json = async ({ blob }) => JSON.parse(await blob.text());

export const ask = async (...request) => json(await call(...request));

/** The file in an answer, with what its headers say about it. */
export function received({ headers, blob }) {
  const [, name] = headers.get("Content-Disposition").split("filename*=utf-8''");
  return {
    file: new File([blob], decodeURIComponent(name), { type: blob.type }),
    ...JSON.parse(headers.get("Underprint-Result")),
  };
}

/** Post a form, without the fields that are not set. A list stands for a repeated field. */
export async function upload(route, fields, signal) {
  const form = new FormData();
  for (const [name, values] of Object.entries(fields))
    for (const value of [values].flat()) if (value) form.append(name, value);
  await checkFiles(
    [...form.values()].filter((value) => value instanceof Blob),
    route,
    signal,
  );
  return call("POST", route, form, signal);
}

/** To a browser, a file that is gone or that the server hangs up on looks like a broken network. */
async function checkFiles(files, route, signal) {
  state.host ??= await ask("GET", "host", null, signal);
  const most = TAKING_BACK.includes(route) ? state.host.returned_megabytes : state.host.limits.megabytes;
  const megabytes = files.reduce((sum, file) => sum + file.size, 0) / 1e6;
  if (megabytes > most)
    throw new Refusal(413, {
      cause: `that is ${Math.ceil(megabytes)} MB, and this host takes at most ${most} MB at once`,
    });
  await Promise.all(files.map(readStart)).catch(() => {
    throw new Error("it was moved or changed after you chose it; choose it again");
  });
}

async function readStart(file) {
  const reader = file.stream().getReader();
  await reader.read();
  await reader.cancel();
}

function begin(session, whySignedOut = null) {
  state.session.end();
  if (session.token) sessionStorage.setItem("token", session.token);
  else sessionStorage.removeItem("token");
  set(state, { session, whySignedOut });
}

/** A token is kept only once the server has taken it. */
export async function signIn(token, signal) {
  const answer = await send(token, "GET", "owner", null, signal).catch((error) => {
    throw error.status === 401
      ? new Error("this host does not know that token. It may have been revoked, or copied in part")
      : error;
  });
  begin(new Session(token, await json(answer)));
}

export function signOut(why = null) {
  begin(new Session(), why);
  location.hash = "sign-in";
}

export const storedToken = () => sessionStorage.getItem("token");

let lastAsked = 0;

/** Fetch the owner's keys again, which also shows whether the token still works. */
export async function refreshOwner() {
  const [{ session }, number] = [state, ++lastAsked];
  if (!session.token) return;
  const news = await ask("GET", "owner").then(
    (owner) => ({ owner, trouble: null }),
    (trouble) => ({ trouble }),
  );
  if (number === lastAsked) set(session, news);
}
