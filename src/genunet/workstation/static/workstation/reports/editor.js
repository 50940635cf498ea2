// The report's editor. It saves as the user types, one request at a time.

import { ask } from "../api.js";
import { Section } from "./section.js";

const [TYPING_MS, RETRY_MS] = [700, 3000];
const KEEPALIVE_BYTES = 60_000; // browsers finish no larger request once the page is gone
const byId = (id) => document.getElementById(id);
const urls = byId("draft").dataset;
const { version, comparison, sections: start } = JSON.parse(byId("start").textContent);
const sections = start.map((section) => new Section(section, changed));
const boxes = [...document.querySelectorAll(".facts [type=checkbox]")];
const toggled = new Set();
let unanswered = null; // an edit that may or may not have arrived, so it is sent again as it was
let [timer, queue, trouble, discarded, busy] = [null, Promise.resolve(), "", false, false];

const isSmall = (fields) => `${new URLSearchParams(fields)}`.length < KEEPALIVE_BYTES;
const post = async (url, fields) =>
  (await ask(url, new URLSearchParams(fields), isSmall(fields))).json();
const unsaved = () => Boolean(unanswered) || toggled.size > 0 || sections.some((s) => s.unsaved);

function changed() {
  showState();
  timer ??= setTimeout(synchronize, TYPING_MS);
}

function synchronize() {
  clearTimeout(timer);
  timer = null;
  queue = queue.then(async () => {
    if (discarded) return;
    busy = true;
    try {
      await saveAll();
      trouble = "";
    } catch (refusal) {
      trouble = await explain(refusal);
    }
    busy = false;
    showState();
  });
  return queue;
}

async function saveAll() {
  if (unanswered) await send(unanswered);
  for (const section of sections) {
    if (section.unsaved && !section.contested) await send({ section, edit: section.edit() });
  }
  for (const box of [...toggled]) {
    const shown = box.checked;
    await post(urls.images, { image: box.name, shown });
    if (box.checked === shown) toggled.delete(box);
  }
  const state = await (await ask(urls.state)).json();
  for (const section of sections) section.meet(state.sections[section.key]);
  for (const box of boxes) if (!toggled.has(box)) box.checked = !state.left_out.includes(box.name);
  byId("outdated").hidden = state.version === version;
}

async function send({ section, edit }) {
  unanswered = { section, edit };
  try {
    const state = await post(urls.text, { ...edit, version, comparison });
    section.accepted(edit, state.sections[section.key]);
    unanswered = null;
  } catch (refusal) {
    if (refusal.status >= 400 && refusal.status < 500) unanswered = null;
    if (refusal.status !== 409) throw refusal; // the draft's state tells what the conflict is
  }
}

async function explain({ message, status }) {
  const sentence = message.replace(/([^.?])$/, "$1.");
  if ([400, 404, 409, 413].includes(status)) return `${sentence} Your text stays on this page.`;
  timer ??= setTimeout(synchronize, RETRY_MS);
  if (status !== 401 && status !== 403) return `${sentence} Your text is saved once it answers.`;
  await renewToken().catch(() => {});
  return "Sign in again in another tab. Your text stays on this page, and is saved then.";
}

/** Signing in again outdates this page's token. */
async function renewToken() {
  const page = new DOMParser().parseFromString(await (await ask(urls.report)).text(), "text/html");
  const token = "meta[name=csrf-token]";
  document.querySelector(token).content = page.querySelector(token).content;
}

function showState() {
  const stuck = trouble || sections.some((section) => section.contested);
  const kept = sections.some((section) => section.revision) || boxes.some((box) => !box.checked);
  let [label, tone] = kept ? ["Draft saved", "signed"] : ["Draft", ""];
  if (unsaved()) [label, tone] = stuck ? ["Not saved", "failed"] : ["Saving…", ""];
  Object.assign(byId("save-state"), { textContent: label, className: `badge ${tone}` });
  Object.assign(byId("trouble"), { textContent: trouble, hidden: !trouble });
}

for (const box of boxes) {
  box.addEventListener("change", () => {
    toggled.add(box);
    changed();
  });
}

/** Leaving waits for the save, but not for a workstation that hangs. */
const flush = () => Promise.race([synchronize(), new Promise((go) => setTimeout(go, RETRY_MS))]);

function isSavedByOneRequest() {
  const edits = sections.filter((section) => section.unsaved);
  const isWell = !busy && !trouble && !unanswered && !edits.some((s) => s.contested);
  return isWell && edits.length + toggled.size === 1 && edits.every((s) => isSmall(s.edit()));
}

addEventListener("click", async (event) => {
  const link = event.target.closest("a[href]");
  if (!link || !unsaved() || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const showsText = link.matches(".once-saved");
  await (showsText ? synchronize() : flush());
  if (!showsText || !unsaved()) location.assign(link.href);
});

addEventListener("submit", async (event) => {
  if (!unsaved()) return;
  event.preventDefault();
  await flush();
  event.target.submit();
});

byId("discard")?.addEventListener("click", () => {
  if (!confirm("Discard this draft addendum?")) return;
  queue = queue.then(async () => {
    try {
      await ask(urls.discard, new URLSearchParams({ revision: sections[0].revision }));
      discarded = true;
      location.assign(urls.report);
    } catch (refusal) {
      trouble = refusal.message;
      showState();
    }
  });
});

addEventListener("beforeunload", (event) => {
  if (!unsaved() || discarded) return;
  if (!isSavedByOneRequest()) event.preventDefault();
  synchronize();
});
// The outline is often corrected in another window, or since the browser put this page by.
addEventListener("focus", synchronize);
addEventListener("pageshow", (event) => event.persisted && synchronize());
showState();
synchronize(); // after a reload, the last words may have arrived later than this page was made
