// Calls to the service. The token lives in this tab alone and is never a cookie, so no other site can borrow it.

export const session = {
  get token() {
    return sessionStorage.getItem("token");
  },
  begin: (token) => sessionStorage.setItem("token", token),
  end: () => sessionStorage.removeItem("token"),
};

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export async function call(method, path, body) {
  const headers = session.token ? { Authorization: `Bearer ${encodeURIComponent(session.token)}` } : {};
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(`v1/${path}`, { method, headers, body }).catch(() => {
    throw new Error("the server cannot be reached");
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({ detail: `the server answered ${response.status}` }));
  throw new Refusal(response.status, detail.replace("'allow_loss'", "\u201cAllow loss\u201d").replace("'exact'", "\u201cExact\u201d"));
}

export const ask = async (...request) => (await call(...request)).json();

/** The filled fields of `form`, if there is one, with `more`. */
export function formWith(more, form) {
  const data = new FormData(form);
  for (const [name, value] of [...data]) if (!value.trim()) data.delete(name);
  for (const [name, value] of Object.entries(more)) data.set(name, value);
  return data;
}

/** The file in an answer, and what its headers say about it. */
export async function received(response) {
  const [, name] = response.headers.get("Content-Disposition").split("filename*=utf-8''");
  const blob = await response.blob();
  const file = new File([blob], decodeURIComponent(name), { type: blob.type });
  return { file, ...JSON.parse(response.headers.get("Underprint-Result")) };
}
