// A shortcut clicks the control that names it in `data-key`.

import { isDragging } from "../display/gestures.ts";
import type { Scene } from "../display/scene.ts";
import { all } from "../dom.ts";

const TYPED_IN = "input[type=text], input[type=number], select, textarea";

function nameOf({ key, altKey, ctrlKey, metaKey, shiftKey }: KeyboardEvent): string {
  const isChord = (ctrlKey && !altKey) || metaKey; // AltGr, which some keyboards need for [, is both
  const chord = isChord ? (shiftKey ? "ctrl+shift+" : "ctrl+") : "";
  return chord + key.toLowerCase();
}

export function listenToKeys(scene: Scene): void {
  document.addEventListener("keydown", (event) => {
    const name = nameOf(event);
    const isTyping = (event.target as Element).matches(TYPED_IN) && name !== "ctrl+s";
    if (isTyping || isDragging() || all("dialog[open]").length || (event.altKey && /^[a-z]/.test(name)))
      return;
    const control = all("[data-key]").find(({ dataset }) => dataset.key!.split(" ").includes(name));
    if (!control) return;
    event.preventDefault();
    if (control.matches(":disabled")) scene.catchUp(); // the last stroke may have enabled it
    control.click();
  });
}
