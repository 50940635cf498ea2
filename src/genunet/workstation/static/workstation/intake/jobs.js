// Keeps each job on the page up to date, and loads the page again when one ends.

import { ask } from "../api.js";

const PAUSE_MS = 400;
const jobs = [...document.querySelectorAll("[data-job]")];

async function follow() {
  const query = new URLSearchParams(jobs.map((job) => ["exam", job.dataset.job]));
  const unfinished = await (await ask(`${jobs[0].dataset.url}?${query}`)).json();
  for (const job of jobs) {
    const now = unfinished[job.dataset.job];
    if (!now) return true;
    job.querySelector("progress").value = now.percent;
    job.querySelector("[role=status]").textContent = now.stage;
    for (const badge of document.querySelectorAll(`[data-state-of="${job.dataset.job}"]`)) {
      Object.assign(badge, { className: `badge ${now.state}`, textContent: now.state_name });
    }
  }
  return false;
}

function showFault(error) {
  for (const job of jobs) job.querySelector("[role=status]").textContent = error.message;
}

while (jobs.length) {
  await new Promise((wake) => setTimeout(wake, PAUSE_MS));
  if (!document.hidden && (await follow().catch(showFault))) {
    location.reload();
    break;
  }
}
