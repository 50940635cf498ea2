// Saving, restoring and confirming versions. A failure leaves the draft as it is.

import { one, onClick } from "../dom.ts";
import { ask, Refusal, through } from "../server.ts";
import { type Exam, readPanel, settings, version } from "./exam.ts";
import { attempt, choose, say } from "./status.ts";

const CONFLICT = 409;

interface Newest {
  number: number;
  author: string;
  time: string;
  token: string;
}

/** Signing in again, in another tab, changes the token that a form must carry. */
async function askNewest(): Promise<Newest> {
  const newest: Newest = await (await ask(settings.urls.newest)).json();
  one("meta[name=csrf-token]").setAttribute("content", newest.token);
  return newest;
}

export async function post(url: string, form: FormData): Promise<Response> {
  await askNewest();
  return ask(url, form);
}

function formOf(fields: Record<string, string | number | Blob>): FormData {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields))
    form.set(name, value instanceof Blob ? value : String(value));
  return form;
}

const isConflict = (error: unknown) => error instanceof Refusal && error.status === CONFLICT;

export async function save(exam: Exam, basedOn: number | string = version().number): Promise<void> {
  const { draft } = exam;
  const note = one<HTMLInputElement>("#note");
  const sent = draft.voxels.slice();
  const voxels = await through(new CompressionStream("gzip"), sent).blob();
  try {
    exam.showPanel(
      await readPanel(
        await post(settings.urls.save, formOf({ voxels, based_on: basedOn, note: note.value })),
      ),
    );
  } catch (error) {
    if (isConflict(error)) return settleConflict(exam);
    throw error;
  }
  draft.markSaved(sent);
  note.value = "";
  say(`Saved as version ${version().number}.`, "success");
}

export function chooseInConflict(cause: string): Promise<string> {
  one("#conflict-cause").textContent = cause;
  return choose("#conflict");
}

export const clashing = (clashes: number) =>
  clashes ? ` You both changed ${clashes} voxels, and those now hold your choice.` : "";

async function settleConflict(exam: Exam): Promise<void> {
  const { number, author, time } = await askNewest();
  const choice = await chooseInConflict(
    `${author} saved version ${number} at ${time}, while you were editing.`,
  );
  if (choice === "mine") return save(exam, number);
  if (choice !== "both") return say("Your changes are not saved.", "warning");
  const theirs = await exam.fetchVersion(number);
  const { draft, clashes } = exam.draft.onTopOf(theirs.labels);
  theirs.show(draft);
  say(
    `Your changes now lie on version ${number}.${clashing(clashes)} Check the result, then save.`,
    "warning",
  );
}

export function controlVersions(exam: Exam): void {
  const change = async (url: string) => {
    try {
      return await readPanel(await post(url, formOf({ based_on: version().newest })));
    } catch (error) {
      if (isConflict(error)) await exam.showVersion(version().number); // its list now has the newer one
      throw error;
    }
  };
  const restore = async (url: string) => {
    await exam.showVersion((await change(url)).dataset.number!);
    say(`Restored as version ${version().number}.`, "success");
  };
  const confirm = async (url: string) => {
    exam.showPanel(await change(url));
    say(`Version ${version().number} is confirmed.`, "success");
  };
  onClick("version", (number) => attempt(() => exam.showVersion(number)));
  onClick("restore", (url) => attempt(() => restore(url), "Nothing was restored."));
  onClick("confirm", (url) => attempt(() => confirm(url), "Nothing was confirmed."));
}
