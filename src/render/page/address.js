"use strict";

const LIST_PATH = "/";
const RUN_PATH = "/api/v1/runs/";

/**
 * The URL's fragment, `#PATH?CHOICES`, which alone holds what the reader has chosen. Controls
 * change it, and the page is drawn from it.
 */
class Address {
  path = LIST_PATH;
  choices = new URLSearchParams();
  onchange = () => {};

  constructor() {
    this.#read();
    // Unlike hashchange, this comes before the browser restores the scroll position.
    addEventListener("popstate", () => {
      this.#read();
      this.onchange();
    });
  }

  get fragment() {
    // A fragment needs no escapes for these, and reads better without.
    const query = String(this.choices).replace(/%(2C|2F|3A|3D)/g, decodeURIComponent);
    return `#${this.path}${query && "?"}${query}`;
  }

  /** The name of the run that the path stands for, or null for the list. */
  get run() {
    return this.path === LIST_PATH ? null : runNameIn(this.path);
  }

  /** @param {string} name */
  get(name) {
    return this.choices.get(name) ?? "";
  }

  /** @param {Record<string, string | string[]>} changes An empty one goes back to the default. */
  choose(changes) {
    for (const [name, values] of Object.entries(changes)) {
      this.choices.delete(name);
      for (const value of [values].flat()) if (value) this.choices.append(name, value);
    }
    this.#write();
    this.onchange();
  }

  /** @param {string} path What the present entry of the history turned out to stand for. */
  redirect(path) {
    this.path = path;
    this.#write();
  }

  #read() {
    const [path, ...query] = location.hash.slice(1).split("?");
    this.path = path || LIST_PATH;
    this.choices = new URLSearchParams(query.join("?"));
  }

  #write() {
    try {
      history.replaceState(null, "", location.href.split("#")[0] + this.fragment);
    } catch {
      // A sandboxed preview of a report has no URL to change, and its controls still work.
    }
  }
}

/** @param {string} path */
function runNameIn(path) {
  const name = path.replace(RUN_PATH, "");
  try {
    return decodeURIComponent(name);
  } catch {
    return name;
  }
}

const address = new Address();
