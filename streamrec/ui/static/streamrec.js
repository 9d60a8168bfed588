// streamrec's WebSocket for any page. See docs/reference/web.md.
//
// The server drops what is stale when it leaves. Only the page can tell that it was itself too
// slow to read, or that the server has gone, so those two checks are here.

const RETRY_MS = 1000;
const PATIENCE = 3; // questions about the time that may go unanswered, one a second
const MAX_UNSENT_BYTES = 1 << 17;

/**
 * Connects, and reconnects until it is closed.
 * @param {(message: any) => void} receive gets messages, with a `topic`, and notices
 * @param {{topics?: string[], streams?: string[], maxAgeS?: number}} [options]
 */
export function connect(receive, { topics = [], streams = [], maxAgeS } = {}) {
  const url = new URL("ws", import.meta.url.replace(/^http/, "ws"));
  for (const topic of topics) url.searchParams.append("topics", topic);
  for (const stream of streams) url.searchParams.append("stream", stream);
  if (maxAgeS !== undefined) url.searchParams.set("max_age_s", String(maxAgeS));
  const releases = !topics.length || topics.includes("release");

  /** @type {Map<string, {stream: string, label: string, t: number}>} */
  const held = new Map();
  /** @type {number[]} bounds on how far the server's clock is ahead of ours */
  let ahead = [];
  let unanswered = 0;
  let lost = false;
  let socket = open();
  const timer = setInterval(tend, RETRY_MS);

  function open() {
    const opened = new WebSocket(url);
    opened.onopen = ask;
    opened.onmessage = ({ data }) => hear(JSON.parse(data));
    opened.onclose = drop;
    return opened;
  }

  function ask() {
    socket.send(JSON.stringify({ clock: Date.now() / 1000 }));
  }

  function tend() {
    if (!socket.onclose) socket = open();
    else if (++unanswered > PATIENCE) drop();
    else if (socket.readyState === WebSocket.OPEN) ask();
  }

  /** @param {any} message */
  function hear(message) {
    if ("clock" in message) {
      ahead = [...ahead.slice(1 - PATIENCE), message.time - message.clock];
      unanswered = 0;
      lost = false;
    } else if (Date.now() / 1000 + Math.min(...ahead) > message.expires) {
      const text = `dropped ${message.label} by ${message.stream}: too old`;
      if (message.level) receive({ notice: "stale", text, event: message });
    } else {
      const pose = message.topic?.replace(/^\w+/, "release");
      if (message.level && message.held && releases) held.set(pose, message);
      else if (message.topic === pose) held.delete(pose);
      receive(message);
    }
  }

  function drop() {
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close();
    [ahead, unanswered] = [[], 0];
    for (const [topic, { stream, label, t }] of held) receive({ topic, stream, label, t });
    held.clear();
    if (!lost) receive({ notice: "closed", text: `no connection to ${url.host}` });
    lost = true;
  }

  return {
    /**
     * Sends a frame, or drops it if it could only arrive late.
     * @param {object} frame
     */
    send(frame) {
      const ready = socket.readyState === WebSocket.OPEN;
      if (ready && socket.bufferedAmount < MAX_UNSENT_BYTES) socket.send(JSON.stringify(frame));
    },
    close() {
      clearInterval(timer);
      drop();
    },
  };
}
