// The REST API, with the admin token. The token lives only as long as the browser's tab.

export const session = {
  get token() { return sessionStorage.getItem("fleetgp-token"); },
  open(token) { sessionStorage.setItem("fleetgp-token", token.trim()); },
  close() { sessionStorage.removeItem("fleetgp-token"); },
};

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const fleetPath = (fleet) => `v1/fleets/${encodeURIComponent(fleet)}`;
export const memberPath = (fleet, member) => `${fleetPath(fleet)}/members/${encodeURIComponent(member)}`;

export const get = (path, query = {}) => call("GET", `${path}?${new URLSearchParams(query)}`);
export const post = (path, body = {}) => call("POST", path, JSON.stringify(body));

async function call(method, url, body) {
  if (!/^[ -~]+$/.test(session.token ?? "")) throw new Refusal(401, "no token");
  const headers = { Authorization: `Bearer ${session.token}`, "Content-Type": "application/json" };
  const response = await fetch(url, { method, headers, body, cache: "no-store", signal: AbortSignal.timeout(60_000) });
  if (response.ok) return response.json();
  const problem = await response.json().catch(() => ({}));
  throw new Refusal(response.status, problem.detail ?? `the server answered ${response.status}`);
}

// `load` again only when its `key` has changed, and at most a tenth of the time, so that a page stays a light guest.
export function whenChanged(load) {
  let done, busy = false, restUntil = 0;
  return async (key, { now = false } = {}) => {
    if (busy || done === JSON.stringify(key) || (!now && performance.now() < restUntil)) return;
    const began = performance.now();
    busy = true;
    try {
      await load();
      done = JSON.stringify(key);
    } finally {
      busy = false;
      restUntil = began + 10 * (performance.now() - began);
    }
  };
}
