// The planes of a canonical grid. They are the scan's own, so no voxel is resampled.

import { vec3 } from "gl-matrix";
import { type Grid, type Point, type Voxels } from "./grid.ts";

export interface Plane {
  name: string;
  normal: number;
  /** The axes that run to the screen's left and top: the patient's right is on the left. */
  across: number;
  up: number;
  marks: { left: string; right: string; top: string; bottom: string };
}

export const PLANES: Record<string, Plane> = {
  axial: {
    name: "Axial",
    normal: 2,
    across: 0,
    up: 1,
    marks: { left: "R", right: "L", top: "A", bottom: "P" },
  },
  coronal: {
    name: "Coronal",
    normal: 1,
    across: 0,
    up: 2,
    marks: { left: "R", right: "L", top: "S", bottom: "I" },
  },
  sagittal: {
    name: "Sagittal",
    normal: 0,
    across: 1,
    up: 2,
    marks: { left: "A", right: "P", top: "S", bottom: "I" },
  },
};

/** A pixel is (u, v) along the plane's `across` and `up`, or one number: u + v * width. */
export class Slice {
  readonly grid: Grid;
  readonly plane: Plane;
  readonly number: number;
  readonly width: number;
  readonly height: number;
  /** Laid flat, a pixel lies at (u * uMm + v * shearMm, v * vMm). */
  readonly uMm: number;
  readonly vMm: number;
  readonly shearMm: number;

  constructor(grid: Grid, plane: Plane, number: number) {
    this.grid = grid;
    this.plane = plane;
    this.number = number;
    this.width = grid.shape[plane.across];
    this.height = grid.shape[plane.up];
    this.uMm = grid.spacing[plane.across];
    this.shearMm = vec3.dot(grid.steps[plane.across], grid.steps[plane.up]) / this.uMm;
    this.vMm = Math.sqrt(grid.spacing[plane.up] ** 2 - this.shearMm ** 2);
  }

  voxel(u: number, v: number): Point {
    const voxel: Point = [this.number, this.number, this.number];
    voxel[this.plane.across] = u;
    voxel[this.plane.up] = v;
    return voxel;
  }

  /** Where a pixel lies in the volume's memory. */
  index(pixel: number): number {
    return this.grid.index(this.voxel(pixel % this.width, Math.floor(pixel / this.width)));
  }

  cut(voxels: Voxels): Float32Array {
    const { strides } = this.grid;
    const step = strides[this.plane.across];
    const pixels = new Float32Array(this.width * this.height);
    for (let v = 0, pixel = 0; v < this.height; v++) {
      let index = this.number * strides[this.plane.normal] + v * strides[this.plane.up];
      for (let u = 0; u < this.width; u++, index += step) pixels[pixel++] = voxels[index];
    }
    return pixels;
  }

  /** How far the plane is tilted from the scanner's plane of that name. */
  get tiltDegrees(): number {
    const { across, up, normal } = this.plane;
    const facing = vec3.cross([0, 0, 0], this.grid.steps[across], this.grid.steps[up]);
    return (Math.acos(Math.min(Math.abs(facing[normal]) / vec3.length(facing), 1)) * 180) / Math.PI;
  }
}
