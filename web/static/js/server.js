// Requests and sockets. A failure is thrown as the API's own `{code, message, hint}`.

import { byId } from "./dom.js";

export const UNREACHABLE = { code: "UNREACHABLE", message: "The server cannot be reached.", hint: "Try again once it is back." };
const SIGNED_OUT = 4401;
const LONGEST_PAUSE_MS = 4000;

export function leaveIfSignedOut(status) {
  if (status === 401) location.assign("/login");
}

function outcome(status, body) {
  leaveIfSignedOut(status);
  if (status !== 200 || !body) throw body?.error ?? UNREACHABLE;
  return body;
}

export async function request(path, options) {
  const response = await fetch(path, options).catch(() => null);
  return outcome(response?.status, await response?.json().catch(() => null));
}

export const posting = (body, signal) => ({ method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body), signal });

export const call = (operation, args = {}) => request(`/api/${operation}`, posting(args));

/** For an answer that is not JSON. `read` takes the body from the response. */
export async function requestBody(path, read, options) {
  const response = await fetch(path, options).catch(() => null);
  if (!response?.ok) outcome(response?.status, await response?.json().catch(() => null));
  return read(response).catch(() => Promise.reject(UNREACHABLE));
}

export const markupAt = (path) => requestBody(path, (response) => response.text());

/** `fetch` cannot report how much has been sent. */
export async function upload(form, onProgress, signal, path = "/api/upload") {
  const sending = Object.assign(new XMLHttpRequest(), { responseType: "json" });
  signal.throwIfAborted();
  signal.onabort = () => sending.abort();
  sending.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
  sending.open("POST", path);
  sending.send(form);
  await new Promise((resolve) => (sending.onloadend = resolve));
  return outcome(sending.status, sending.response);
}

const lost = new Set();

function markLost(socket, isLost) {
  lost[isLost ? "add" : "delete"](socket);
  byId("offline").hidden = !lost.size;
}

/** A socket that reopens by itself, and has the page say so meanwhile. `findPath` is asked before each attempt. */
export class LastingSocket {
  #socket;
  #failures = 0;
  #ended = false;

  constructor(findPath, handlers) {
    Object.assign(this, { findPath, handlers });
    this.#connect();
  }

  send(frame) {
    this.#socket.send(JSON.stringify(frame));
  }

  close() {
    this.#ended = true;
    markLost(this, false);
    this.#socket?.close();
  }

  async #connect() {
    const path = this.#ended ? null : await this.findPath().catch(() => null);
    if (this.#ended) return;
    if (!path) return this.#retry();
    this.#socket = new WebSocket(location.origin.replace("http", "ws") + path);
    this.#socket.onmessage = ({ data }) => this.handlers.received(data);
    this.#socket.onclose = ({ code }) => (code === SIGNED_OUT ? leaveIfSignedOut(401) : this.#ended || this.#retry());
    this.#socket.onopen = () => {
      this.#failures = 0;
      markLost(this, false);
      this.handlers.opened();
    };
  }

  #retry() {
    markLost(this, true);
    this.handlers.lost?.();
    setTimeout(() => this.#connect(), Math.min(250 * 2 ** this.#failures++, LONGEST_PAUSE_MS));
  }
}
