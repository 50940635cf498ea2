// Telling the reader what has happened.

import { one } from "../dom.ts";
import { messageOf, Refusal } from "../server.ts";

const SHOWN_MS = 6000;
const SIGNED_OUT = 401;

let timer: number | undefined;
let isBusy = false;

/** Warnings and errors stay until they are dismissed. */
export function say(text: string, tone: "" | "success" | "warning" | "error" = ""): void {
  Object.assign(one("#status"), { className: `notice ${tone}`, hidden: !text });
  one("#status-text").textContent = text;
  one("#sign-in-again").hidden = true;
  clearTimeout(timer);
  if (text && (tone === "" || tone === "success")) timer = setTimeout(() => say(""), SHOWN_MS);
}

/** What was said of the outline no longer holds. */
export function withdraw(...kept: ("warning" | "error")[]): void {
  if (!kept.some((tone) => one("#status").classList.contains(tone))) say("");
}

/** Do something that asks the server, one thing at a time, and tell why if it fails. */
export async function attempt(work: () => Promise<unknown>, failed = ""): Promise<void> {
  if (isBusy) return;
  setBusy(true);
  try {
    await work();
  } catch (error) {
    say(`${failed} ${messageOf(error).replace(/[^.?]$/, "$&.")}`, "error");
    one("#sign-in-again").hidden = !(error instanceof Refusal && error.status === SIGNED_OUT);
  } finally {
    setBusy(false);
  }
}

function setBusy(busy: boolean): void {
  isBusy = busy;
  one("main").setAttribute("aria-busy", String(busy));
}

/** The value of the button that closes the dialog; empty if it is dismissed. */
export function choose(selector: string): Promise<string> {
  const dialog = one<HTMLDialogElement>(selector);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }),
  );
}
