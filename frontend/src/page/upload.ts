// A mask edited elsewhere becomes an unsaved edit, so that it is seen on the scans before it counts.

import { one } from "../dom.ts";
import { messageOf, readVolume } from "../server.ts";
import { type Exam, labelsOn, settings } from "./exam.ts";
import { post } from "./saving.ts";
import { choose, say } from "./status.ts";

const USUAL_DICE = 0.5; // between an outline and its correction

export async function upload(exam: Exam): Promise<void> {
  const form = one<HTMLFormElement>("#upload form");
  const fault = one("#upload-fault");
  form.reset();
  fault.hidden = true;
  while (await choose("#upload")) {
    try {
      const answer = await post(settings.urls.upload, Object.fromEntries(new FormData(form)));
      return take(exam, labelsOn(exam.scene.grid, await readVolume(answer)));
    } catch (error) {
      Object.assign(fault, { hidden: false, textContent: messageOf(error) });
    }
  }
}

function take({ draft, scene }: Exam, labels: Uint8Array): void {
  const { revision } = draft;
  const dice = overlap(draft.voxels, labels);
  draft.replace(labels);
  scene.changed();
  if (draft.revision === revision) return say("The file holds the outline that is already shown.");
  one<HTMLInputElement>("#note").value ||= "Edited elsewhere";
  if (dice >= USUAL_DICE) say("The file's outline is shown. Check it, then save.");
  else
    say(
      `The file's outline differs greatly from the last (Dice ${dice.toFixed(2)}). Is it this exam's?`,
      "warning",
    );
}

function overlap(one: Uint8Array, other: Uint8Array): number {
  let [shared, total] = [0, 0];
  for (let index = 0; index < one.length; index++) {
    if (one[index]) total++;
    if (other[index]) total++;
    if (one[index] && other[index]) shared += 2;
  }
  return shared / total;
}
