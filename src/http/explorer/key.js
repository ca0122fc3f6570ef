// The API key: asked for in a dialog and kept for the life of the tab.

import { button, el, labelled } from "./dom.js";

const STORAGE_NAME = "trendgate-key";

/** @type {Promise<boolean> | undefined} */
let asking;

export const currentKey = () => sessionStorage.getItem(STORAGE_NAME);

/**
 * Resolves to whether the key was changed.
 * @param {string} heading
 * @param {string} reason
 * @returns {Promise<boolean>}
 */
function openDialog(heading, reason) {
  // The pattern admits only what a header can carry.
  const input = el("input", { type: "password", required: "", autocomplete: "off", pattern: "\\s*[!-~]+\\s*" });
  const buttons = el("div", { class: "actions" }, el("button", { class: "primary", value: "use" }, "Use this key"));
  const form = el("form", { method: "dialog" }, labelled("API key", input), buttons);
  const title = el("h2", { id: "key-title" }, heading);
  const dialog = el("dialog", { "aria-labelledby": title.id }, title, el("p", {}, reason), form);
  if (currentKey()) buttons.append(button("Forget the key", () => dialog.close("forget")));
  buttons.append(button("Cancel", () => dialog.close("")));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      if (dialog.returnValue === "use") sessionStorage.setItem(STORAGE_NAME, input.value.trim());
      if (dialog.returnValue === "forget") sessionStorage.removeItem(STORAGE_NAME);
      dialog.remove();
      resolve(dialog.returnValue !== "");
    });
  });
}

/**
 * Resolves to whether the key was changed. Requests that are refused together share one dialog.
 * @param {string} reason
 */
export function askForKey(reason) {
  asking ??= openDialog("This service needs a key", reason).finally(() => (asking = undefined));
  return asking;
}

/** @param {() => void} changed */
export function keyButton(changed) {
  return button("Key", async () => {
    const reason = currentKey() ? "This tab has a key." : "This tab has no key.";
    if (await openDialog("Change the key", reason)) changed();
  });
}
