// Keeping a phone's screen on, since its sensors and its camera stop when it locks.

let wanted = false;
/** @type {Promise<WakeLockSentinel | null> | undefined} */
let lock;

/**
 * Safari grants the first lock only during a tap, so call this before awaiting anything.
 * @param {boolean} on
 */
export function stayAwake(on) {
  const earlier = lock;
  wanted = on;
  lock = on ? navigator.wakeLock?.request("screen").catch(() => null) : undefined;
  earlier?.then((sentinel) => sentinel?.release());
}

// The browser takes the lock away whenever the page is hidden.
document.addEventListener("visibilitychange", () => {
  if (wanted && !document.hidden) stayAwake(true);
});
