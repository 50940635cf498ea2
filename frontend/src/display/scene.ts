// What linked tiles share: position, pan, zoom, and how the mask is drawn.

import { byAxis, clamp, type Grid, type Point } from "../imaging/grid.ts";
import { REGIONS, type Region } from "../imaging/regions.ts";
import type { Box } from "../imaging/scan.ts";
import type { Plane } from "../imaging/slice.ts";

export type Overlay = "fill" | "outline" | "off";
export interface Ruler {
  plane: Plane;
  ends: [Point, Point];
}

const ZOOM_RANGE = [0.5, 16] as const;

/** Every point here is in voxels. */
export class Scene {
  readonly grid: Grid;
  /** What fills a tile at a zoom of 1. */
  readonly field: Box;
  point: Point;
  center: Point;
  zoom = 1;
  overlay: Overlay = "outline";
  fillOpacity = 0.35;
  regions: Region[] = REGIONS;
  crosshair = true;
  smooth = true;
  rulers: Ruler[] = [];
  private readonly watchers: (() => void)[] = [];
  private isWaiting = false;

  constructor(grid: Grid, field: Box) {
    this.grid = grid;
    this.field = field;
    this.center = field.center;
    this.point = grid.nearest(field.center);
  }

  watch(draw: () => void): void {
    this.watchers.push(draw);
    this.changed();
  }

  /** Draw at the next frame. Nothing else draws, so an idle page costs nothing. */
  changed(): void {
    if (this.isWaiting) return;
    this.isWaiting = true;
    requestAnimationFrame(() => this.catchUp());
  }

  catchUp(): void {
    if (!this.isWaiting) return;
    this.isWaiting = false;
    for (const draw of this.watchers) draw();
  }

  moveTo(voxel: Point): void {
    this.point = this.grid.nearest(voxel);
    this.changed();
  }

  jumpTo(world: Point): void {
    this.moveTo(this.grid.toVoxel(world));
    this.center = this.zoom > 1 ? this.point : this.field.center;
  }

  step({ normal }: Plane, slices: number): void {
    this.moveTo(byAxis((axis) => this.point[axis] + (axis === normal ? slices : 0)));
  }

  panBy(voxels: Point): void {
    this.center = byAxis((axis) => clamp(this.center[axis] + voxels[axis], 0, this.grid.shape[axis] - 1));
    this.changed();
  }

  /** The anchor stays where it is on the screen. */
  zoomBy(factor: number, anchor: Point = this.point): void {
    const before = this.zoom;
    this.zoom = clamp(before * factor, ...ZOOM_RANGE);
    this.panBy(byAxis((axis) => (anchor[axis] - this.center[axis]) * (1 - before / this.zoom)));
  }

  fit(): void {
    this.zoom = 1;
    this.center = this.field.center;
    this.changed();
  }
}
