// Searching as one types: the list of patients, or a few to choose from.

import { ask } from "../api.js";

const PAUSE_MS = 120;
const box = document.querySelector("[data-search]");
const [input, found] = [box.querySelector("[type=search]"), box.querySelector("[data-found]")];
const { search: url, part } = box.dataset;
let timer;
let newest = 0;

async function search(page = 1) {
  clearTimeout(timer);
  const turn = ++newest; // answers may come out of order
  try {
    const wanted = part === "results" || input.value.trim();
    const body = new URLSearchParams({ query: input.value, page, part });
    const html = wanted ? await (await ask(url, body)).text() : "";
    if (turn === newest) found.innerHTML = html;
  } catch (error) {
    if (turn === newest) found.textContent = error.message;
  }
}

input.addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(search, PAUSE_MS);
});
input.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault(); // in a picker it would send the form around it
  search();
});
box.addEventListener("submit", async (event) => {
  event.preventDefault();
  await search(event.submitter?.value || 1);
  box.scrollIntoView();
});
