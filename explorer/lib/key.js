// The API key or token: asked for in a dialog and kept for the life of the tab.

import { button, el, labelled } from "./dom.js";

const STORAGE_NAME = "trendgate-key";

const changes = new EventTarget();

/** @param {() => void} listener Called when a key is given or forgotten. */
export const onKeyChange = (listener) => changes.addEventListener("change", listener);

export const currentKey = () => sessionStorage.getItem(STORAGE_NAME);

/**
 * Requests that are refused together share one dialog.
 * @param {string} heading
 * @param {string} reason
 */
function openDialog(heading, reason) {
  if (document.getElementById("key-title")) return;
  // The pattern admits only what a header can carry.
  const input = el("input", { type: "password", required: "", autocomplete: "off", pattern: "\\s*[!-~]+\\s*" });
  const buttons = el("div", { class: "actions" }, el("button", { class: "primary", value: "use" }, "Use this key"));
  const form = el("form", { method: "dialog" }, labelled("API key or token", input), buttons);
  const title = el("h2", { id: "key-title" }, heading);
  const dialog = el("dialog", { "aria-labelledby": title.id }, title, el("p", {}, reason), form);
  if (currentKey()) buttons.append(button("Forget the key", () => dialog.close("forget")));
  buttons.append(button("Cancel", () => dialog.close("")));
  document.body.append(dialog);
  dialog.showModal();
  dialog.addEventListener("close", () => {
    if (dialog.returnValue === "use") sessionStorage.setItem(STORAGE_NAME, input.value.trim());
    if (dialog.returnValue === "forget") sessionStorage.removeItem(STORAGE_NAME);
    dialog.remove();
    if (dialog.returnValue !== "") changes.dispatchEvent(new Event("change"));
  });
}

/** @param {string} reason */
export const askForKey = (reason) => openDialog("This service needs a key", reason);

export function keyButton() {
  return button("Key", () =>
    openDialog("Change the key", currentKey() ? "This tab has a key." : "This tab has no key."),
  );
}
