// One section of a draft: the text on screen, and how it stands to the text that is saved.

import { merged } from "./merge.js";

export class Section {
  #refilled = false; // the user asked that it follow the outline again
  #checked = false;
  #theirs = null; // what someone else saved while this held unsaved text

  constructor({ key, text, prefill, revision }, changed) {
    Object.assign(this, { key, prefill, revision, saved: text });
    this.element = document.querySelector(`[data-section=${key}]`);
    this.area = this.#part("textarea");
    this.area.value = text;
    const on = (selector, event, action) =>
      this.#part(selector)?.addEventListener(event, () => {
        action();
        this.#show();
        changed();
      });
    on("textarea", "input", () => (this.#refilled = false));
    on(".checked", "click", () => (this.#checked = true));
    on(".refill", "click", () => this.#refill());
    on(".keep-mine", "click", () => this.#settle(() => this.area.value));
    on(".keep-theirs", "click", () => this.#settle((theirs) => theirs));
    on(".keep-both", "click", () => this.#settle((theirs) => merged(theirs, this.area.value)));
    this.#show();
  }

  get unsaved() {
    return this.area.value !== this.saved || this.#refilled || this.#checked;
  }

  get contested() {
    return this.#theirs !== null;
  }

  /** What to post. */
  edit() {
    const edit = { section: this.key, revision: this.revision, checked: this.#checked };
    return this.#refilled ? edit : { ...edit, text: this.area.value };
  }

  /** The workstation has taken the edit. */
  accepted(edit, { revision }) {
    this.revision = revision;
    this.saved = edit.text ?? this.prefill;
    if (edit.text === undefined) this.#refilled = false;
    if (edit.checked || edit.text === undefined) {
      this.#checked = false;
      this.#part(".stale")?.remove();
    }
    this.#show();
  }

  /** Take up someone else's change, unless that would cost unsaved text. */
  meet(stored) {
    if (stored.revision === this.revision) this.#theirs = null;
    else {
      this.#theirs = { ...stored, text: stored.text ?? this.prefill };
      if (!this.unsaved || this.area.value === this.#theirs.text) this.#settle((theirs) => theirs);
    }
    this.#show();
  }

  #settle(choose) {
    this.area.value = choose(this.#theirs.text);
    this.saved = this.#theirs.text;
    this.revision = this.#theirs.revision;
    this.#theirs = null;
    this.#refilled = this.#checked = false;
  }

  #refill() {
    if (!confirm("Replace what is written in this section?")) return;
    this.area.value = this.prefill;
    this.#refilled = true;
  }

  #show() {
    const follows = this.#refilled || (!this.revision && !this.unsaved);
    this.#part(".follows")?.toggleAttribute("hidden", !follows);
    this.#part(".refill").hidden = follows || !this.prefill;
    this.#part(".conflict").hidden = !this.contested;
    this.#part(".who").textContent = this.#theirs?.by ?? "Someone";
    this.#part(".theirs").textContent = this.#theirs?.text || "(empty)";
  }

  #part(selector) {
    return this.element.querySelector(selector);
  }
}
