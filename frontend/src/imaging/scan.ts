// A scan, with where its head lies and the window in which it is first shown.

import { byAxis, type Grid, type Point, type Volume } from "./grid.ts";

export type Range = [number, number];
export interface Box {
  center: Point;
  size: Point;
}
export interface Scan extends Volume {
  head: Box;
  firstWindow: Range;
  window: Range;
}
type Sample = { voxel: Point; value: number };

const SAMPLES_PER_AXIS = 40;
const INSIDE_SKULL = 0.7; // of the head's radius; the scalp's fat would darken the brain

export function asScan(volume: Volume): Scan {
  const samples = sample(volume);
  const mean = samples.reduce((sum, { value }) => sum + value, 0) / samples.length;
  const head = boxAround(
    samples.filter(({ value }) => value >= mean),
    volume.grid,
  );
  const radius = (voxel: Point) =>
    Math.hypot(...byAxis((axis) => (2 * (voxel[axis] - head.center[axis])) / head.size[axis]));
  const firstWindow = windowFor(samples.filter(({ voxel }) => radius(voxel) < INSIDE_SKULL));
  return { ...volume, head, firstWindow, window: firstWindow };
}

const sampleSteps = (grid: Grid) => byAxis((axis) => Math.ceil(grid.shape[axis] / SAMPLES_PER_AXIS));

function sample({ grid, voxels }: Volume): Sample[] {
  const steps = sampleSteps(grid);
  const samples: Sample[] = [];
  for (let k = 0; k < grid.shape[2]; k += steps[2])
    for (let j = 0; j < grid.shape[1]; j += steps[1])
      for (let i = 0; i < grid.shape[0]; i += steps[0])
        samples.push({ voxel: [i, j, k], value: voxels[grid.index([i, j, k])] });
  return samples;
}

function boxAround(samples: Sample[], grid: Grid): Box {
  const steps = sampleSteps(grid);
  const low = byAxis((axis) => samples.reduce((least, s) => Math.min(least, s.voxel[axis]), Infinity));
  const high = byAxis((axis) => samples.reduce((most, s) => Math.max(most, s.voxel[axis]), 0));
  return {
    center: byAxis((axis) => (low[axis] + high[axis]) / 2),
    size: byAxis((axis) => high[axis] - low[axis] + 2 * steps[axis]),
  };
}

/** Ordinary brain comes out mid-gray or darker, and hardly anything in it saturates. */
function windowFor(samples: Sample[]): Range {
  const sorted = Float32Array.from(samples, ({ value }) => value).sort();
  const quantile = (share: number) => sorted[Math.floor(share * sorted.length)] ?? 0;
  const floor = Math.min(quantile(0.005), 0);
  const [brain, peak] = [quantile(0.5) - floor, quantile(0.997) - floor];
  return [floor + 0.2 * brain, floor + Math.max(1.1 * peak, 1.75 * brain, 1)];
}
