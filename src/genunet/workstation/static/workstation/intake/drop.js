// Collects dropped or chosen files, and sends them end to end in batches.

import { ask } from "../api.js";

const TRIES = 10;
const RETRY_MS = 2000;
const [zone, idle, busy, fault] = ["drop", "idle", "busy", "fault"].map((id) => document.getElementById(id));
const bar = busy.querySelector("progress");

function say(text, share) {
  busy.querySelector("[role=status]").textContent = text;
  if (share === undefined) bar.removeAttribute("value");
  else bar.value = share;
}

const promised = (call) => new Promise((resolve, reject) => call(resolve, reject));

/** Adds each file under a dropped entry, as [path, file]. */
async function collect(entry, files) {
  if (entry.isFile) {
    files.push([entry.fullPath, await promised(entry.file.bind(entry))]);
    return say(`Listing files: ${files.length}`);
  }
  const reader = entry.createReader();
  // A folder's entries come a hundred or so at a time.
  for (let some; (some = await promised(reader.readEntries.bind(reader))).length; ) {
    await Promise.all(some.filter((inner) => !inner.name.startsWith(".")).map((inner) => collect(inner, files)));
  }
}

/** Waits out a restart of the workstation; sending the same again does no harm. */
async function insist(url, body) {
  for (let tries = 1; ; tries++) {
    try {
      return await ask(url, body);
    } catch (error) {
      if (![0, 502, 503, 504].includes(error.status) || tries === TRIES) throw error;
      await new Promise((wake) => setTimeout(wake, RETRY_MS));
    }
  }
}

async function send(files) {
  const listing = JSON.stringify(files.map(([path, file]) => [path, file.size]));
  const { url, batch } = await (await ask(zone.dataset.url, listing)).json();
  const all = new Blob(files.map(([, file]) => file));
  for (let sent = 0; sent < all.size; sent += batch) {
    say(`Sending ${files.length} files: ${Math.round(sent / 1e6)} of ${Math.ceil(all.size / 1e6)} MB`, sent / all.size);
    await insist(`${url}/bytes/${sent}`, await all.slice(sent, sent + batch).arrayBuffer());
  }
  say("Looking for exams");
  await insist(`${url}/finish`, "{}");
  return url;
}

async function upload(listFiles) {
  if (idle.hidden) return;
  [idle.hidden, busy.hidden, fault.hidden] = [true, false, true];
  onbeforeunload = (event) => event.preventDefault();
  try {
    const url = await send(await listFiles());
    onbeforeunload = null;
    location.assign(url);
  } catch (error) {
    onbeforeunload = null;
    fault.textContent = error instanceof DOMException ? "A file could not be read. Was it moved or changed?" : error.message;
    [idle.hidden, busy.hidden, fault.hidden] = [false, true, false];
  }
}

for (const button of zone.querySelectorAll("[data-opens]")) {
  const input = document.getElementById(button.dataset.opens);
  button.addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    const files = [...input.files].map((file) => [file.webkitRelativePath || file.name, file]);
    input.value = "";
    upload(() => files);
  });
}

// The whole page takes a drop, since the browser would open a file that misses the zone.
addEventListener("dragover", (event) => {
  event.preventDefault();
  zone.classList.add("over");
});
addEventListener("dragleave", () => zone.classList.remove("over"));
addEventListener("drop", (event) => {
  event.preventDefault();
  zone.classList.remove("over");
  // The items can be read only during the event.
  const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
  const dropped = items.map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  upload(async () => {
    const files = [];
    for (const [entry, file] of dropped) {
      if (entry?.isDirectory) await collect(entry, files);
      else files.push([file.name, file]);
    }
    return files;
  });
});
addEventListener("pageshow", (event) => event.persisted && location.reload());
