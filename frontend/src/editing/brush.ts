// The pixels under a round brush.

import { clamp, type Point } from "../imaging/grid.ts";
import type { Slice } from "../imaging/slice.ts";

/** Those whose centers lie within the radius of a straight stroke, and those that it runs through. */
export function sweep(slice: Slice, from: Point, to: Point, radiusMm: number): Set<number> {
  const { across, up } = slice.plane;
  const { width, height, uMm, vMm, shearMm } = slice;
  const [alongU, alongV] = [to[across] - from[across], to[up] - from[up]];
  const [alongX, alongY] = [alongU * uMm + alongV * shearMm, alongV * vMm];
  const isNear = (u: number, v: number) => {
    const [x, y] = [(u - from[across]) * uMm + (v - from[up]) * shearMm, (v - from[up]) * vMm];
    const share = clamp((x * alongX + y * alongY) / (alongX ** 2 + alongY ** 2) || 0, 0, 1);
    return Math.hypot(x - share * alongX, y - share * alongY) <= radiusMm;
  };
  const span = (axis: number, reach: number, size: number) => [
    Math.max(Math.floor(Math.min(from[axis], to[axis]) - reach), 0),
    Math.min(Math.ceil(Math.max(from[axis], to[axis]) + reach), size - 1),
  ];
  const [firstU, lastU] = span(across, (radiusMm / uMm) * Math.hypot(1, shearMm / vMm), width);
  const [firstV, lastV] = span(up, radiusMm / vMm, height);
  const pixels = new Set<number>();
  for (let v = firstV; v <= lastV; v++)
    for (let u = firstU; u <= lastU; u++) if (isNear(u, v)) pixels.add(u + v * width);

  // A brush narrower than a voxel may reach no center, and must still leave an unbroken line.
  const steps = Math.ceil(2 * Math.max(Math.abs(alongU), Math.abs(alongV))) || 1;
  for (let step = 0; step <= steps; step++) {
    const u = Math.round(from[across] + (alongU * step) / steps);
    const v = Math.round(from[up] + (alongV * step) / steps);
    if (u >= 0 && v >= 0 && u < width && v < height) pixels.add(u + v * width);
  }
  return pixels;
}
