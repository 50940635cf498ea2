// A mask edited elsewhere becomes an unsaved edit, so that it is seen on the scans before it counts.

import { all, one } from "../dom.ts";
import { Draft } from "../editing/draft.ts";
import { REGIONS, VALUE_COUNT } from "../imaging/regions.ts";
import { messageOf, readVolume } from "../server.ts";
import { type Exam, labelsOn, settings, version } from "./exam.ts";
import { chooseInConflict, clashing, post } from "./saving.ts";
import { choose, say } from "./status.ts";
import { millilitres } from "./volumes.ts";

const USUAL_DICE = 0.5; // between a region and its correction

export async function upload(exam: Exam): Promise<void> {
  const answer = await askForFile();
  if (!answer) return;
  const labels = labelsOn(exam.scene.grid, await readVolume(answer));
  const [origin, shown] = [Number(answer.headers.get("Mask-Origin")), Number(version().number)];
  if (origin < shown) return takeOlder(exam, labels, origin);
  if (origin > shown) await catchUp(exam, origin);
  take(exam, labels);
}

async function askForFile(): Promise<Response | undefined> {
  const form = one<HTMLFormElement>("#upload form");
  const [fault, question] = [one("#upload-fault"), one("#upload-tissues")];
  const forget = () => {
    fault.hidden = true;
    question.replaceChildren();
  };
  form.reset();
  forget();
  one("#upload-file").onchange = forget;
  while (await choose("#upload")) {
    try {
      const answer = await post(settings.urls.upload, new FormData(form));
      if (answer.headers.has("Mask-Origin")) return answer;
      forget();
      question.innerHTML = await answer.text();
    } catch (error) {
      Object.assign(fault, { hidden: false, textContent: messageOf(error) });
    }
  }
}

/** The file comes from a version that was saved after this page was opened. */
async function catchUp(exam: Exam, origin: number): Promise<void> {
  const { labels, show } = await exam.fetchVersion(origin);
  const draft = new Draft(labels);
  if (exam.draft.unsaved) draft.replace(exam.draft.voxels); // so that Undo brings them back
  show(draft);
}

async function takeOlder(exam: Exam, labels: Uint8Array, origin: number): Promise<void> {
  const { number } = version();
  const choice = await chooseInConflict(
    `This file is an edit of version ${origin}, and lacks what was changed up to version ${number}.`,
  );
  if (choice === "mine") return take(exam, labels);
  if (choice !== "both") return say("The file was not taken.");
  const edited = new Draft((await exam.fetchVersion(origin)).labels);
  edited.replace(labels);
  const { draft, clashes } = edited.onTopOf(exam.draft.voxels);
  take(exam, draft.voxels, `The file's changes now lie on version ${number}.${clashing(clashes)}`);
}

function take({ draft, scene }: Exam, labels: Uint8Array, done = "The file's outline is shown."): void {
  const { revision } = draft;
  const changes = greatChanges(draft.voxels, labels, scene.grid.voxelMl);
  draft.replace(labels);
  scene.changed();
  if (draft.revision === revision) return say("The file changes nothing in the outline that is shown.");
  one<HTMLInputElement>("#note").value ||= "Edited elsewhere";
  if (!changes.length) return say(`${done} Check it, then save.`);
  say(
    `${done} It differs greatly from the last: ${changes.join("; ")}. Is it this exam's, with the right tissues?`,
    "warning",
  );
}

/** In words, for each region that the exam can assess. */
function greatChanges(before: Uint8Array, after: Uint8Array, voxelMl: number): string[] {
  const pairs = new Uint32Array(VALUE_COUNT ** 2);
  for (let index = 0; index < before.length; index++) pairs[before[index] * VALUE_COUNT + after[index]]++;
  return all("[data-edited]").flatMap((cell) => {
    const values = REGIONS.filter(({ name }) => name === cell.dataset.edited).flatMap(({ values }) => values);
    let [old, now, shared] = [0, 0, 0];
    pairs.forEach((count, pair) => {
      const [was, is] = [Math.floor(pair / VALUE_COUNT), pair % VALUE_COUNT].map((v) => values.includes(v));
      if (was) old += count;
      if (is) now += count;
      if (was && is) shared += count;
    });
    if (2 * shared >= USUAL_DICE * (old + now)) return [];
    const title = cell.closest("tr")!.cells[0].textContent!.toLowerCase();
    const dice = ((2 * shared) / (old + now)).toFixed(2);
    return `${title} from ${millilitres(old * voxelMl)} to ${millilitres(now * voxelMl)} (Dice ${dice})`;
  });
}
