// The tools that change the mask.

import type { Tile } from "../display/tile.ts";
import type { Tool } from "../display/tools.ts";
import { one } from "../dom.ts";
import { drawnSlices, gaps, voxelsBetween } from "../editing/between.ts";
import { sweep } from "../editing/brush.ts";
import { piecesAt } from "../editing/pieces.ts";
import { colorsByValue } from "../imaging/regions.ts";
import type { Exam } from "./exam.ts";
import { millilitres } from "./volumes.ts";
import { say, withdraw } from "./status.ts";

const ERASED = 0;

const chosenTissue = () => Number(one<HTMLInputElement>("[name=tissue]:checked").value);
export const brushMm = () => one<HTMLInputElement>("#brush-size").valueAsNumber;

/** Whether a voxel may be given this value, within the threshold. The eraser spares hidden regions. */
function limits({ draft, scene, threshold, sequence }: Exam, value: number): (index: number) => boolean {
  const spares = one<HTMLInputElement>("#spare-others").checked;
  const own = value === ERASED ? chosenTissue() : value;
  const shown = colorsByValue(scene.regions);
  return (index) => {
    const [label, intensity] = [draft.voxels[index], sequence.scan?.voxels[index] ?? NaN];
    const isSpared = spares ? label !== own : value === ERASED && !shown[label];
    if (label !== ERASED && isSpared) return false;
    return !threshold || (intensity >= threshold[0] && intensity <= threshold[1]);
  };
}

/** Nothing is painted that would not show. */
function isInView({ scene }: Exam, tile: Tile, value: number): boolean {
  if (!tile.content().scan) return false;
  if (scene.overlay === "off") scene.overlay = "outline";
  const isHidden = value !== ERASED && !colorsByValue(scene.regions)[value];
  if (isHidden) say("Show this tissue's region before you paint it.", "warning");
  return !isHidden;
}

function brush(exam: Exam, valueNow: () => number): Tool {
  return (tile, start) => {
    const [value, { slice }] = [valueNow(), tile];
    if (!isInView(exam, tile, value)) return;
    withdraw("warning", "error");
    const stroke = { slice, value, pixels: new Set<number>() };
    const [set, allows] = [exam.draft.begin({ stroke }), limits(exam, value)];
    let last = tile.voxelAt(start);
    const move = (event: PointerEvent) => {
      const now = tile.voxelAt(event);
      for (const pixel of sweep(slice, last, now, brushMm() / 2)) {
        const index = slice.index(pixel);
        if (!allows(index)) continue;
        stroke.pixels.add(pixel);
        set(index, value);
      }
      last = now;
      exam.scene.changed();
    };
    move(start);
    return { move, end: () => exam.scene.changed() };
  };
}

function removeLesion(exam: Exam): Tool {
  return (tile, start) => {
    const { draft, scene } = exam;
    if (!isInView(exam, tile, ERASED)) return;
    const lesion = piecesAt(scene.grid.shape, draft.voxels, [scene.grid.index(tile.voxelAt(start))]);
    const set = draft.begin();
    for (const index of lesion) set(index, ERASED);
    say(
      lesion.length
        ? `Removed a lesion of ${millilitres(lesion.length * scene.grid.voxelMl)}.`
        : "Click inside a lesion.",
    );
    scene.changed();
    return undefined;
  };
}

export function fillBetween(exam: Exam): void {
  const { draft } = exam;
  const { value, slices } = drawnSlices(draft.done);
  const allows = limits(exam, value);
  const filled = gaps(slices)
    .map((gap) => ({ gap, indices: voxelsBetween(draft.voxels, value, gap).filter(allows) }))
    .filter(({ indices }) => indices.length);
  if (!filled.length)
    return say("Draw over the same place on two slices of one plane, with a gap between them.", "warning");
  const set = draft.begin({ fills: { slice: slices[0].slice, value } });
  for (const { indices } of filled) for (const index of indices) set(index, value);
  const spans = filled.map(({ gap }) => gap.map(({ slice }) => slice.number + 1).join(" and "));
  say(`${value === ERASED ? "Erased" : "Filled"} between slices ${spans.join(", ")}.`);
}

export const paintingTools = (exam: Exam): Record<string, Tool> => ({
  brush: brush(exam, chosenTissue),
  erase: brush(exam, () => ERASED),
  remove: removeLesion(exam),
});
