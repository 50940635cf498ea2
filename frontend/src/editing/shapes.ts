// Shape-based interpolation: a shape between two others is where their blended depths are positive.

import type { Slice } from "../imaging/slice.ts";
import { piecesAt } from "./pieces.ts";

/** One shape for each of the `count` slices between. Pieces that face nothing are left out. */
export function shapesBetween(slice: Slice, first: number[], last: number[], count: number): number[][] {
  const [one, other] = [facing(slice, first, last), facing(slice, last, first)];
  const pixels = [...new Set([...one, ...other])];
  const [from, to] = [depths(slice, one, pixels), depths(slice, other, pixels)];
  return Array.from({ length: count }, (_, step) => {
    const share = (step + 1) / (count + 1);
    return pixels.filter((_, n) => (1 - share) * from[n] + share * to[n] > 0);
  });
}

function asMask({ width, height }: Slice, shape: number[]): Uint8Array {
  const mask = new Uint8Array(width * height);
  for (const pixel of shape) mask[pixel] = 1;
  return mask;
}

function facing(slice: Slice, shape: number[], other: number[]): number[] {
  return piecesAt([slice.width, slice.height, 1], asMask(slice, shape), other);
}

/** How far each of the pixels lies inside the shape's edge, in mm; negative outside. */
function depths(slice: Slice, shape: number[], pixels: number[]): number[] {
  const { width, height, uMm, vMm } = slice;
  const mask = asMask(slice, shape);
  const alongRows = [0, 1].map((value) => stepsTo(value, mask, width));
  return pixels.map((pixel) => {
    const steps = alongRows[1 - mask[pixel]];
    let least = steps[pixel] * uMm;
    for (let rows = 1; rows < height && rows * vMm < least; rows++)
      for (const row of [-rows, rows])
        least = Math.min(least, Math.hypot(rows * vMm, (steps[pixel + row * width] ?? Infinity) * uMm));
    return (mask[pixel] ? 1 : -1) * Math.min(least, width * uMm + height * vMm);
  });
}

/** For each pixel, how far the nearest one with this value is in its own row. */
function stepsTo(value: number, mask: Uint8Array, width: number): Float32Array {
  const steps = new Float32Array(mask.length).fill(Infinity);
  for (let row = 0; row < mask.length; row += width)
    for (const [start, way] of [
      [row, 1],
      [row + width - 1, -1],
    ])
      for (let n = 0, since = Infinity; n < width; n++) {
        const pixel = start + n * way;
        since = mask[pixel] === value ? 0 : since + 1;
        steps[pixel] = Math.min(steps[pixel], since);
      }
  return steps;
}
