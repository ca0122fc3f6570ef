// The API key: asked for in a dialog and kept for the life of the tab.

import { el, labelled } from "./dom.js";

const STORAGE_NAME = "trendgate-key";

/** @type {Promise<boolean> | undefined} */
let asking;

export const currentKey = () => sessionStorage.getItem(STORAGE_NAME);

/**
 * Resolves to whether a key was given. Requests that are refused together share one dialog.
 * @param {string} reason
 */
export function askForKey(reason) {
  asking ??= new Promise((resolve) => {
    // The pattern admits only what a header can carry.
    const input = el("input", { type: "password", required: "", autocomplete: "off", pattern: "\\s*[!-~]+\\s*" });
    const form = el("form", { method: "dialog" }, labelled("API key", input));
    form.append(el("button", { class: "primary", value: "use" }, "Use this key"));
    const title = el("h2", { id: "key-title" }, "This service needs a key");
    const dialog = el("dialog", { "aria-labelledby": title.id }, title, el("p", {}, reason), form);
    dialog.addEventListener("close", () => {
      const isGiven = dialog.returnValue === "use";
      if (isGiven) sessionStorage.setItem(STORAGE_NAME, input.value.trim());
      dialog.remove();
      asking = undefined;
      resolve(isGiven);
    });
    document.body.append(dialog);
    dialog.showModal();
  });
  return asking;
}
