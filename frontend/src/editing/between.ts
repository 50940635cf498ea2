// Carrying the strokes on some slices through the slices between them.

import { Slice } from "../imaging/slice.ts";
import type { Edit, Stroke } from "./draft.ts";
import { shapesBetween } from "./shapes.ts";

export interface Drawn {
  slice: Slice;
  strokes: Stroke[];
  /** Whether it has a stroke that no fill has used. */
  isFresh: boolean;
}

/** The slices with strokes like the last one, in its plane and with its value, in order. */
export function drawnSlices(edits: Edit[]): { value: number; slices: Drawn[] } {
  const last = edits.findLast(({ stroke }) => stroke)?.stroke;
  const drawn = new Map<number, Drawn>();
  for (const { stroke, fills } of edits) {
    const { value, slice } = stroke ?? fills ?? {};
    if (!slice || value !== last?.value || slice.plane !== last?.slice.plane) continue;
    if (fills) drawn.forEach((used) => (used.isFresh = false));
    if (!stroke) continue;
    const strokes = drawn.get(slice.number)?.strokes ?? [];
    strokes.push(stroke);
    drawn.set(slice.number, { slice, strokes, isFresh: true });
  }
  return {
    value: last?.value ?? 0,
    slices: [...drawn.values()].sort((a, b) => a.slice.number - b.slice.number),
  };
}

/** Neighbors among them with slices between. A gap is filled again only after a new stroke at its end. */
export function gaps(slices: Drawn[]): [Drawn, Drawn][] {
  return slices
    .slice(1)
    .map((last, n): [Drawn, Drawn] => [slices[n], last])
    .filter(([first, last]) => (first.isFresh || last.isFresh) && last.slice.number - first.slice.number > 1);
}

/** The indices of the voxels in a gap. What was since painted over is no part of a shape. */
export function voxelsBetween(labels: Uint8Array, value: number, [first, last]: [Drawn, Drawn]): number[] {
  const { grid, plane, number } = first.slice;
  const shape = ({ slice, strokes }: Drawn) =>
    strokes.flatMap(({ pixels }) => [...pixels]).filter((pixel) => labels[slice.index(pixel)] === value);
  const shapes = shapesBetween(first.slice, shape(first), shape(last), last.slice.number - number - 1);
  return shapes.flatMap((pixels, step) => {
    const slice = new Slice(grid, plane, number + 1 + step);
    return pixels.map((pixel) => slice.index(pixel));
  });
}
