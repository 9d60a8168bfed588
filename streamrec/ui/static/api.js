// Requests to the server that sent this page.

const GONE = "streamrec does not answer. Start it again, and this page goes on.";
const RETRY_MS = 1000;

/** Tells of "back" whenever the server answers again after it had gone. */
export const server = new EventTarget();

/** What the server refused. An error in a vocabulary has its `line`. */
export class Refusal extends Error {
  /** @type {number | null} */
  line = null;
}

/**
 * @param {string} path
 * @param {object | FormData} body
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
export async function post(path, body = {}, signal = undefined) {
  const sent = body instanceof FormData ? body : JSON.stringify(body);
  const response = await fetch(path, { method: "POST", body: sent, signal }).catch(() => {
    throw new Error(GONE);
  });
  if (response.ok) return response.json();
  throw new Refusal(
    response.status === 400 ? (await response.json()).error : await response.text(),
  );
}

/** @type {Map<number, {resolve(reply: any): void, reject(error: Error): void}>} */
const waiting = new Map();
/** @type {Promise<WebSocket> | null} */
let link = null;
let calls = 0;
let isGone = false;

/** Whether the server is there. Once it has gone, it is looked for every second. */
export function isLinked() {
  return !isGone;
}

/**
 * @param {string} name a method of one of the server's services
 * @param {object} fields
 * @returns {Promise<any>}
 */
export async function call(name, fields = {}) {
  link ??= open();
  const [socket, id] = [await link, ++calls];
  socket.send(JSON.stringify({ id, name, fields }));
  return new Promise((resolve, reject) => waiting.set(id, { resolve, reject }));
}

setInterval(() => {
  if (!isGone) return;
  link ??= open();
  link.catch(() => null);
}, RETRY_MS);

/** @returns {Promise<WebSocket>} */
function open() {
  const socket = new WebSocket(`ws://${location.host}/api`);
  socket.onmessage = ({ data }) => {
    const { id, reply, error, line } = JSON.parse(data);
    if (reply) waiting.get(id)?.resolve(reply);
    else waiting.get(id)?.reject(Object.assign(new Refusal(error), { line }));
    waiting.delete(id);
  };
  return new Promise((resolve, reject) => {
    socket.onopen = () => {
      resolve(socket);
      const wasGone = isGone;
      isGone = false;
      if (wasGone) server.dispatchEvent(new Event("back"));
    };
    socket.onclose = () => {
      [link, isGone] = [null, true];
      for (const caller of [{ reject }, ...waiting.values()]) caller.reject(new Error(GONE));
      waiting.clear();
    };
  });
}
