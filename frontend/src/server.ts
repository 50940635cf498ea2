// Getting volumes from the workstation.

import { isCompressed, readHeader } from "nifti-reader-js";
import { ask, Refusal } from "../../src/genunet/workstation/static/workstation/api.js";
import { byAxis, Grid, type Volume } from "./imaging/grid.ts";

export { ask, Refusal };

// By NIfTI's datatype codes.
const ARRAYS: Record<number, new (buffer: ArrayBuffer, start: number, length: number) => Volume["voxels"]> = {
  2: Uint8Array,
  4: Int16Array,
  16: Float32Array,
  512: Uint16Array,
};

export async function readVolume(response: Response): Promise<Volume> {
  let bytes = await response.arrayBuffer();
  if (isCompressed(bytes)) bytes = await through(new DecompressionStream("gzip"), bytes).arrayBuffer();
  const header = readHeader(bytes);
  const grid = new Grid(
    byAxis((axis) => header.dims[axis + 1]),
    header.affine,
  );
  return { grid, voxels: new ARRAYS[header.datatypeCode](bytes, header.vox_offset, grid.size) };
}

export const fetchVolume = async (url: string) => readVolume(await ask(url));

/** Volumes are drawn over each other voxel by voxel, so one on another grid must never show. */
export function onGrid(volume: Volume, grid: Grid): Volume {
  if (!volume.grid.matches(grid) || !grid.isCanonical) throw new Error("The images do not lie on one grid.");
  return volume;
}

export function through(stream: GenericTransformStream, bytes: BlobPart): Response {
  return new Response(new Blob([bytes]).stream().pipeThrough(stream));
}

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));
