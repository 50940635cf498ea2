// Talking to the server from a page.

export class Refusal extends Error {
  /** @param {string} message @param {number} status 0 if no answer came; 409 for a conflict */
  constructor(message, status) {
    super(message.charAt(0).toUpperCase() + message.slice(1));
    this.status = status;
  }
}

/**
 * GET the address, or POST a body to it. Anything but success throws a Refusal.
 * @param {string} url @param {BodyInit} [body]
 * @param {boolean} [keepalive] whether the request outlives the page
 */
export async function ask(url, body, keepalive = false) {
  const token = document.querySelector("meta[name=csrf-token]")?.getAttribute("content") ?? "";
  const headers = { Accept: "application/json", "X-CSRFToken": token };
  const method = body ? "POST" : "GET";
  const response = await fetch(url, { method, headers, body, keepalive }).catch(() => {
    throw new Refusal("The workstation does not answer. Is it running?", 0);
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new Refusal(error ?? `The workstation answered ${response.statusText}.`, response.status);
}
