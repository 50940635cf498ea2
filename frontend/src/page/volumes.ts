// Keeping the panel true while the mask differs from the saved one.

import { all, one, setText } from "../dom.ts";
import { REGIONS } from "../imaging/regions.ts";
import type { Exam } from "./exam.ts";

export const millilitres = (ml: number) => (ml > 0 && ml < 0.05 ? "<0.1 mL" : `${ml.toFixed(1)} mL`);

export function showUnsaved({ draft, scene }: Exam): void {
  one("#viewer").classList.toggle("unsaved", draft.unsaved > 0);
  for (const control of all<HTMLButtonElement>("[data-when-saved]")) control.disabled = draft.unsaved > 0;
  for (const cell of all("[data-edited]")) {
    const values = REGIONS.filter(({ name }) => name === cell.dataset.edited).flatMap(
      (region) => region.values,
    );
    const count = values.reduce((sum, value) => sum + draft.counts[value], 0);
    setText(cell, millilitres(count * scene.grid.voxelMl));
  }
}
