// Opening a recording on the server, from a path, files or a video, and again after a restart.

import { call, post, Refusal } from "./api.js";
import { Picture, trackVideo } from "./camera.js";
import { $, button, h, say } from "./dom.js";
import { trackingMode } from "./sources.js";

const VIDEO = /\.(mp4|m4v|mov|mkv|webm|ogv|avi)$/i;

/** @typedef {{picture: Picture, show(t: number): void}} Video */

/** A recording that the server has open. A server that has forgotten it is given it again. */
export class RemoteRecording {
  /** @type {Video | null} what the landmarks were found in */
  video = null;
  /** @type {() => Rows} the labels as they were last read or saved */
  saved = () => [];
  #upload;
  /** @type {Promise<unknown>} the last attempt to open it again; it never rejects */
  #reopening = Promise.resolve();

  /**
   * @param {Overview} overview whose `id` is kept up to date
   * @param {FormData | null} upload what was sent, unless it was opened by its path
   */
  constructor(overview, upload = null) {
    this.overview = overview;
    this.#upload = upload;
  }

  /**
   * @param {string} name a call about one recording
   * @param {object} fields
   */
  async call(name, fields = {}) {
    const recording = this.overview.id;
    try {
      return await call(name, { ...fields, recording });
    } catch (error) {
      if (!(error instanceof Refusal && error.message.includes("no longer open"))) throw error;
    }
    // Calls take turns. Each tries for itself, since the cause of an earlier failure may be gone.
    const reopened = this.#reopening.then(() =>
      recording === this.overview.id ? this.#reopen() : undefined,
    );
    this.#reopening = reopened.catch(() => null);
    await reopened;
    return call(name, { ...fields, recording: this.overview.id });
  }

  async #reopen() {
    const { path, name } = this.overview;
    const now = await (this.#upload ? this.#uploadAgain(this.#upload) : call("open", { path }));
    if (extentOf(now) !== extentOf(this.overview)) {
      throw new Error(
        `${name} has changed since you opened it, so your labels may not fit it. ` +
          "Put the earlier file back, or close it and open it again.",
      );
    }
    // The server's copy of an upload had the labels that were last saved, not those first chosen.
    if (this.#upload) await call("save", { recording: now.id, spans: this.saved(), teach: false });
    this.overview.id = now.id;
  }

  /** @param {FormData} upload */
  async #uploadAgain(upload) {
    const [form, { name }] = [new FormData(), this.overview];
    for (const [field, file] of upload) {
      if (file instanceof File && file.name === name) form.append(field, file);
    }
    return post("upload", form).catch((error) => {
      if (error instanceof Refusal) throw error;
      throw new Error(
        `${name} could not be read again after streamrec was restarted. ` +
          "If you have moved it, put it back and try again.",
      );
    });
  }
}

/**
 * What tells a recording from another of the same name.
 * @param {Overview} overview
 */
export function extentOf({ first, last, frames }) {
  return `${frames} frames, ${first} to ${last}`;
}

/** @param {string} path */
export async function openPath(path) {
  say("Reading…", "busy");
  return new RemoteRecording(await call("open", { path }));
}

/** @param {File[]} files a recording or a video, and perhaps its labels */
export async function openFiles(files) {
  const [form, film] = [new FormData(), files.find((file) => VIDEO.test(file.name))];
  for (const file of files) if (file !== film) form.append("file", file);
  if (film) return openVideo(film, form);
  say("Reading…", "busy");
  return new RemoteRecording(await post("upload", form), form);
}

/**
 * @param {File} film
 * @param {FormData} form has the other files
 */
async function openVideo(film, form) {
  const picture = new Picture(false);
  picture.element.classList.add("recorded");
  try {
    await picture.open(film);
    $("pictures").append(picture.element);
    const progress = h("progress");
    const stop = button("Use what there is", () => {
      stop.disabled = true;
    });
    say("Finding the landmarks", "busy", progress, stop);
    const { csv, show } = await trackVideo(picture, trackingMode(), (share) => {
      progress.value = share;
      return !stop.disabled;
    });
    form.append("landmarks", new File(csv, film.name.replace(VIDEO, ".csv")));
    const handle = new RemoteRecording(await post("upload", form), form);
    handle.video = { picture, show };
    return handle;
  } catch (error) {
    picture.close();
    throw error;
  }
}
