// Voxels and their place in the world (RAS+, mm). The first axis runs fastest in memory.

import { mat4, vec3 } from "gl-matrix";

export type Point = [number, number, number];
export type Voxels = Uint8Array | Int16Array | Uint16Array | Float32Array;
export interface Volume<Kind extends Voxels = Voxels> {
  grid: Grid;
  voxels: Kind;
}

const SAME_PLACE_MM = 0.05;

export const byAxis = (value: (axis: number) => number): Point => [value(0), value(1), value(2)];
export const clamp = (value: number, low: number, high: number) => Math.min(Math.max(value, low), high);
export const parsePoint = (text: string) => text.split(",").map(Number) as Point;

export class Grid {
  readonly shape: Point;
  readonly strides: Point;
  /** One voxel's step along each axis, in the world. */
  readonly steps: Point[];
  readonly spacing: Point;
  private readonly affine: number[];
  private readonly inverse: number[] = [];

  constructor(shape: Point, affineRows: number[][]) {
    this.shape = shape;
    this.strides = [1, shape[0], shape[0] * shape[1]];
    this.steps = [0, 1, 2].map((axis) => byAxis((row) => affineRows[row][axis]));
    this.spacing = byAxis((axis) => vec3.length(this.steps[axis]));
    this.affine = [0, 1, 2, 3].flatMap((column) => affineRows.map((row) => row[column]));
    mat4.invert(this.inverse, this.affine);
  }

  get size(): number {
    return this.strides[2] * this.shape[2];
  }

  get voxelMl(): number {
    return Math.abs(mat4.determinant(this.affine)) / 1000;
  }

  toWorld(voxel: Point): Point {
    return vec3.transformMat4([0, 0, 0], voxel, this.affine) as Point;
  }

  toVoxel(world: Point): Point {
    return vec3.transformMat4([0, 0, 0], world, this.inverse) as Point;
  }

  distanceMm(from: Point, to: Point): number {
    return vec3.distance(this.toWorld(from), this.toWorld(to));
  }

  /** The index in memory of the nearest voxel; -1 outside the grid. */
  index(voxel: Point): number {
    let index = 0;
    for (let axis = 0; axis < 3; axis++) {
      const place = Math.round(voxel[axis]);
      if (place < 0 || place >= this.shape[axis]) return -1;
      index += place * this.strides[axis];
    }
    return index;
  }

  voxel(index: number): Point {
    return byAxis((axis) => Math.floor(index / this.strides[axis]) % this.shape[axis]);
  }

  nearest(voxel: Point): Point {
    return byAxis((axis) => clamp(Math.round(voxel[axis]), 0, this.shape[axis] - 1));
  }

  get corners(): Point[] {
    const corner = (bits: number) => byAxis((axis) => ((bits >> axis) & 1) * (this.shape[axis] - 1));
    return Array.from({ length: 8 }, (_, bits) => this.toWorld(corner(bits)));
  }

  matches(other: Grid): boolean {
    const theirs = other.corners;
    return (
      vec3.exactEquals(this.shape, other.shape) &&
      this.corners.every((corner, n) => vec3.distance(corner, theirs[n]) <= SAME_PLACE_MM)
    );
  }

  /** Whether the axes run to the right, the front and the top, as the tiles' marks assume. */
  get isCanonical(): boolean {
    return this.steps.every((step, axis) => step[axis] > this.spacing[axis] / 4);
  }
}
