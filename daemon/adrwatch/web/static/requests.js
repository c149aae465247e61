// HTTP requests that reject with a message for the user.
const TIMEOUT_MILLISECONDS = 30_000;

async function sendRequest(url, options) {
  const signal = AbortSignal.timeout(TIMEOUT_MILLISECONDS);
  const response = await fetch(url, { ...options, signal }).catch(() => {
    throw new Error("The server did not respond.");
  });
  if (response.redirected) throw new Error("Your session has expired. Sign in again.");
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  const message = body.detail ?? `The server responded with status ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

export async function getJson(url) {
  return (await sendRequest(url)).json();
}

export async function postJson(url, body) {
  const headers = { "Content-Type": "application/json" };
  return (await sendRequest(url, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

export async function getDocument(url) {
  return new DOMParser().parseFromString(await (await sendRequest(url)).text(), "text/html");
}
