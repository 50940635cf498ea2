// The brush's threshold. Each sequence keeps its own, as their intensities have nothing in common.

import { all, one, setText } from "../dom.ts";
import type { Range } from "../imaging/scan.ts";
import type { Exam, Sequence } from "./exam.ts";

const FIRST: Range = [0.5, 1];
const REACH = 1.25; // of the sliders, in first windows; their ends set no limit

/** `isBrushing` tells whether a brush is in hand, since only then does the threshold show. */
export function controlThreshold(exam: Exam, isBrushing: () => boolean): void {
  const box = one<HTMLInputElement>("#threshold");
  const sliders = all<HTMLInputElement>("#threshold-range input");
  const kept = new Map<Sequence, Range>();
  const intensity = (share: number) => {
    const [low, high] = exam.sequence.scan?.firstWindow ?? [0, 0];
    return share === 0 ? -Infinity : share === 1 ? Infinity : Math.round(low + share * REACH * (high - low));
  };
  sliders.forEach((slider, end) =>
    slider.addEventListener("input", () => {
      const [moved, other] = [slider.valueAsNumber, sliders[1 - end].valueAsNumber];
      kept.set(exam.sequence, end ? [Math.min(other, moved), moved] : [moved, Math.max(other, moved)]);
    }),
  );
  exam.scene.watch(() => {
    const shares = kept.get(exam.sequence) ?? FIRST;
    const range = shares.map(intensity) as Range;
    exam.threshold = box.checked && isBrushing() ? range : undefined;
    one("#threshold-range").hidden = !box.checked;
    sliders.forEach((slider, end) => (slider.valueAsNumber = shares[end]));
    all("#threshold-range output").forEach((output, end) =>
      setText(output, isFinite(range[end]) ? `${range[end]}` : "any"),
    );
    setText(one("#threshold-sequence"), exam.sequence.title);
  });
}
