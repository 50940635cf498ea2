// A slice's values as pictures and paths, one unit to a voxel.

import { colorsByValue, type Color, type Region } from "../imaging/regions.ts";
import type { Range } from "../imaging/scan.ts";
import type { Slice } from "../imaging/slice.ts";

const DOUBT: Color = [255, 80, 220];
const WITHIN_THRESHOLD: Color = [70, 150, 255];

export function grays(slice: Slice, values: Float32Array, [low, high]: Range): ImageData {
  const picture = new ImageData(slice.width, slice.height);
  const { data } = picture;
  const gain = 255 / (high - low);
  for (let pixel = 0, at = 0; pixel < values.length; pixel++, at += 4) {
    data[at] = data[at + 1] = data[at + 2] = (values[pixel] - low) * gain;
    data[at + 3] = 255;
  }
  return picture;
}

function tinted(
  slice: Slice,
  values: Float32Array,
  colorOf: (value: number) => Color | undefined,
  opacityOf: (value: number) => number,
): ImageData {
  const picture = new ImageData(slice.width, slice.height);
  const { data } = picture;
  for (let pixel = 0, at = 0; pixel < values.length; pixel++, at += 4) {
    const color = colorOf(values[pixel]);
    if (!color) continue;
    data[at] = color[0];
    data[at + 1] = color[1];
    data[at + 2] = color[2];
    data[at + 3] = 255 * opacityOf(values[pixel]);
  }
  return picture;
}

export function fills(slice: Slice, labels: Float32Array, regions: Region[], opacity: number): ImageData {
  const colors = colorsByValue(regions);
  return tinted(
    slice,
    labels,
    (value) => colors[value],
    () => opacity,
  );
}

export function doubts(slice: Slice, percents: Float32Array): ImageData {
  return tinted(
    slice,
    percents,
    (percent) => (percent ? DOUBT : undefined),
    (percent) => percent / 140,
  );
}

export function within(slice: Slice, values: Float32Array, [low, high]: Range): ImageData {
  return tinted(
    slice,
    values,
    (value) => (value >= low && value <= high ? WITHIN_THRESHOLD : undefined),
    () => 0.35,
  );
}

/** The voxels' own edges, so that the line shows exactly what is measured. */
export function outline({ width, height }: Slice, labels: Float32Array, { values }: Region): Path2D {
  const members = values.reduce((bits, value) => bits | (1 << value), 0);
  const holds = (u: number, v: number) =>
    u >= 0 && v >= 0 && u < width && v < height && (members >> labels[u + v * width]) & 1;
  const path = new Path2D();
  const edge = (u: number, v: number, across: number, up: number) => {
    path.moveTo(u - 0.5, v - 0.5);
    path.lineTo(u + across - 0.5, v + up - 0.5);
  };
  for (let v = 0; v < height; v++)
    for (let u = 0; u < width; u++) {
      if (!labels[u + v * width] || !holds(u, v)) continue;
      if (!holds(u - 1, v)) edge(u, v, 0, 1);
      if (!holds(u + 1, v)) edge(u + 1, v, 0, 1);
      if (!holds(u, v - 1)) edge(u, v, 1, 0);
      if (!holds(u, v + 1)) edge(u, v + 1, 1, 0);
    }
  return path;
}
