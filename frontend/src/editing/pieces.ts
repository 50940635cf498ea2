// Connected pieces, as the library counts lesions: sharing a corner is enough.

import type { Point } from "../imaging/grid.ts";

/** The indices of every piece that holds a seed. A slice is a volume with a depth of 1. */
export function piecesAt(
  [width, height, depth]: Point,
  values: ArrayLike<number>,
  seeds: Iterable<number>,
): number[] {
  const seen = new Uint8Array(values.length);
  const found: number[] = [];
  const visit = (index: number) => {
    if (!values[index] || seen[index]) return;
    seen[index] = 1;
    found.push(index);
  };
  for (const seed of seeds) visit(seed);
  for (const index of found) {
    const [i, j, k] = [
      index % width,
      Math.floor(index / width) % height,
      Math.floor(index / (width * height)),
    ];
    for (let z = Math.max(k - 1, 0); z <= Math.min(k + 1, depth - 1); z++)
      for (let y = Math.max(j - 1, 0); y <= Math.min(j + 1, height - 1); y++)
        for (let x = Math.max(i - 1, 0); x <= Math.min(i + 1, width - 1); x++)
          visit(x + width * (y + height * z));
  }
  return found;
}
