// Unsaved work, kept in the browser so that it outlasts a reload.
//
// A draft is kept twice: for this tab, whose own always comes first, and for tabs opened later.

/**
 * @param {string} key
 * @returns {any} null if there is none
 */
export function readDraft(key) {
  try {
    const text = sessionStorage.getItem(key) ?? localStorage.getItem(key);
    if (text) sessionStorage.setItem(key, text);
    return JSON.parse(text ?? "null");
  } catch {
    return null; // storage is blocked
  }
}

/**
 * @param {string} key
 * @param {object | null} draft null forgets it
 */
export function keepDraft(key, draft) {
  try {
    const [text, own] = [JSON.stringify(draft), sessionStorage.getItem(key)];
    if (draft) {
      sessionStorage.setItem(key, text);
      localStorage.setItem(key, text);
    } else {
      sessionStorage.removeItem(key);
      if (localStorage.getItem(key) === own) localStorage.removeItem(key); // not another tab's
    }
  } catch {
    // Storage is blocked or full, so the work lasts only as long as the page.
  }
}
