// The brain and its mask on a coarse grid along the world's axes, which is what the 3D tile shows.

import { byAxis, Grid, type Point, type Volume, type Voxels } from "../imaging/grid.ts";

export const MODEL_MM = 1.5;

export function gridAround({ grid, voxels }: Volume): { grid: Grid; affine: number[][] } {
  const [low, high] = [byAxis(() => Infinity), byAxis(() => -Infinity)];
  for (let index = 0; index < voxels.length; index += 7) {
    if (!voxels[index]) continue;
    grid.toWorld(grid.voxel(index)).forEach((mm, axis) => {
      low[axis] = Math.min(low[axis], mm - 4 * MODEL_MM);
      high[axis] = Math.max(high[axis], mm + 4 * MODEL_MM);
    });
  }
  const rows = [0, 1, 2].map((row) => [...byAxis((axis) => (axis === row ? MODEL_MM : 0)), low[row]]);
  const affine = [...rows, [0, 0, 0, 1]];
  return {
    grid: new Grid(
      byAxis((axis) => Math.ceil((high[axis] - low[axis]) / MODEL_MM)),
      affine,
    ),
    affine,
  };
}

/** For each voxel of the model, the index of the source's nearest one, or -1. */
export function nearestIn(source: Grid, model: Grid): Int32Array {
  const indices = new Int32Array(model.size);
  const inSource = (voxel: Point) => source.toVoxel(model.toWorld(voxel));
  const [origin, next] = [inSource([0, 0, 0]), inSource([1, 0, 0])];
  for (let row = 0; row < model.size; row += model.shape[0]) {
    const place = inSource(model.voxel(row));
    for (let i = 0; i < model.shape[0]; i++) {
      indices[row + i] = source.index(place);
      for (let axis = 0; axis < 3; axis++) place[axis] += next[axis] - origin[axis];
    }
  }
  return indices;
}

export function gather(
  voxels: Voxels,
  indices: Int32Array,
  shade: (value: number, at: number) => number,
): Uint8Array {
  const gathered = new Uint8Array(indices.length);
  for (let at = 0; at < indices.length; at++)
    if (indices[at] >= 0) gathered[at] = shade(voxels[indices[at]], at);
  return gathered;
}
