// The controls for correcting the mask, which only clinicians get.

import { all, one, onClick, setText } from "../dom.ts";
import { drawnSlices, gaps } from "../editing/between.ts";
import { type Exam, version } from "./exam.ts";
import { brushMm, fillBetween } from "./painting.ts";
import { save } from "./saving.ts";
import { attempt, say, withdraw } from "./status.ts";
import { upload } from "./upload.ts";
import { showUnsaved } from "./volumes.ts";

/** An older version is only looked at, unless it has been edited since it was the newest. */
export const mayEdit = ({ draft }: Exam) => "isNewest" in version() || draft.unsaved > 0;

export function controlCorrecting(exam: Exam): void {
  const size = one<HTMLInputElement>("#brush-size");
  const actions: Record<string, () => unknown> = {
    undo() {
      exam.draft.undo();
      withdraw("error");
    },
    redo() {
      exam.draft.redo();
      withdraw("error");
    },
    fill: () => fillBetween(exam),
    smaller: () => size.stepDown(),
    larger: () => size.stepUp(),
    save: () => attempt(() => save(exam), "Your changes are not saved, and are still here."),
    upload: () => attempt(() => upload(exam)),
    discard() {
      exam.draft.discard();
      say("Your changes are discarded. Undo brings them back.");
    },
    "next-tissue"() {
      const tissues = all<HTMLInputElement>("[name=tissue]");
      tissues[(tissues.findIndex(({ checked }) => checked) + 1) % tissues.length].checked = true;
    },
  };
  onClick("edit", (name) => {
    actions[name]();
    exam.scene.changed();
  });
  one("#correct").addEventListener("input", () => exam.scene.changed());
  one("#note").addEventListener(
    "keydown",
    ({ key, isComposing }) => key === "Enter" && !isComposing && actions.save(),
  );
  window.addEventListener("beforeunload", (event) => exam.draft.unsaved && event.preventDefault());
  exam.scene.watch(() => showState(exam));
}

function showState(exam: Exam): void {
  const { done, undone, unsaved } = exam.draft;
  const { slices } = drawnSlices(done);
  const possible = {
    undo: done.length,
    redo: undone.length,
    save: unsaved,
    discard: unsaved,
    fill: gaps(slices).length,
  };
  for (const [name, count] of Object.entries(possible))
    one<HTMLButtonElement>(`[data-edit=${name}]`).disabled = !count;
  Object.assign(one("#correct"), { disabled: !mayEdit(exam), hidden: !mayEdit(exam) });
  setText(one("#brush-mm"), `${brushMm()} mm`);
  setText(
    one("#drawn"),
    slices.length ? `Drawn on ${slices.map(({ slice }) => slice.number + 1).join(", ")}` : "",
  );
  showUnsaved(exam);
}
