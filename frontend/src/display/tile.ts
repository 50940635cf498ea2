// One plane of one scan on the screen. Drawing and pointing share one matrix, so they agree.

import { add, setText } from "../dom.ts";
import type { Point, Voxels } from "../imaging/grid.ts";
import type { Range, Scan } from "../imaging/scan.ts";
import { type Plane, Slice } from "../imaging/slice.ts";
import { drawCrosshair, drawRuler } from "./annotations.ts";
import { Pen, type Spot } from "./pen.ts";
import { doubts, fills, grays, outline, within } from "./pictures.ts";
import type { Scene } from "./scene.ts";

export interface Content {
  plane: Plane;
  title?: string;
  /** Shown while there is no scan. */
  message?: string;
  scan?: Scan;
  labels?: Voxels;
  uncertainty?: Voxels;
  threshold?: Range;
}

const MARGIN = 14; // CSS pixels kept for the marks
const NOTABLE_TILT = 3; // degrees

export class Tile {
  readonly element: HTMLElement;
  readonly scene: Scene;
  readonly content: () => Content;
  private readonly canvas: HTMLCanvasElement;
  private readonly texts: Record<string, HTMLElement> = {};

  constructor(parent: Element, scene: Scene, content: () => Content) {
    this.scene = scene;
    this.content = content;
    this.element = add(parent, "div", "tile");
    this.canvas = add(this.element, "canvas");
    for (const name of ["left", "right", "top", "bottom", "title", "place", "window", "message"])
      this.texts[name] = add(this.element, "span", `tile-${name}`);
    new ResizeObserver(() => scene.changed()).observe(this.element);
    scene.watch(() => this.draw());
  }

  get slice(): Slice {
    const { plane } = this.content();
    return new Slice(this.scene.grid, plane, this.scene.point[plane.normal]);
  }

  get pixelsPerMm(): number {
    const { field, zoom } = this.scene;
    const { plane, uMm, vMm } = this.slice;
    const { width, height } = this.canvas.getBoundingClientRect();
    const across = (width - 2 * MARGIN) / (field.size[plane.across] * uMm);
    return zoom * Math.min(across, (height - 2 * MARGIN) / (field.size[plane.up] * vMm));
  }

  /** The place under the pointer, in fractions of voxels. */
  voxelAt({ clientX, clientY }: MouseEvent): Point {
    const { left, top } = this.canvas.getBoundingClientRect();
    const { x, y } = this.toScreen.inverse().transformPoint({ x: clientX - left, y: clientY - top });
    return this.slice.voxel(x, y);
  }

  private get toScreen(): DOMMatrix {
    const { plane, uMm, vMm, shearMm } = this.slice;
    const { width, height } = this.canvas.getBoundingClientRect();
    return new DOMMatrix()
      .translate(width / 2, height / 2)
      .scale(-this.pixelsPerMm)
      .multiply(new DOMMatrix([uMm, 0, shearMm, vMm, 0, 0]))
      .translate(-this.scene.center[plane.across], -this.scene.center[plane.up]);
  }

  private spotOf(voxel: Point): Spot {
    const { across, up } = this.slice.plane;
    return this.toScreen.transformPoint({ x: voxel[across], y: voxel[up] });
  }

  private draw(): void {
    if (!this.canvas.clientWidth || !this.canvas.clientHeight) return;
    const content = this.content();
    const pen = new Pen(this.canvas, this.toScreen);
    this.write(content);
    if (!content.scan) return;
    this.drawImages(pen, content.scan, content);
    if (content.labels) this.drawMask(pen, content.labels);
    this.annotate(pen);
  }

  private drawImages(pen: Pen, scan: Scan, { uncertainty, threshold }: Content): void {
    const { slice, scene } = this;
    const values = slice.cut(scan.voxels);
    pen.picture(grays(slice, values, scan.window), scene.smooth);
    if (uncertainty) pen.picture(doubts(slice, slice.cut(uncertainty)), scene.smooth);
    if (threshold) pen.picture(within(slice, values, threshold), false);
  }

  private drawMask(pen: Pen, voxels: Voxels): void {
    const { slice } = this;
    const { overlay, regions, fillOpacity } = this.scene;
    const labels = slice.cut(voxels);
    if (overlay === "fill") pen.picture(fills(slice, labels, regions, fillOpacity), false);
    if (overlay === "outline")
      for (const region of regions) pen.trace(outline(slice, labels, region), `rgb(${region.color})`, 1.25);
  }

  private annotate(pen: Pen): void {
    const { slice, scene } = this;
    if (scene.crosshair) drawCrosshair(pen, this.spotOf(scene.point), 500 * this.pixelsPerMm);
    for (const { plane, ends } of scene.rulers)
      if (plane === slice.plane && Math.round(ends[0][plane.normal]) === slice.number)
        drawRuler(pen, this.spotOf(ends[0]), this.spotOf(ends[1]), scene.grid.distanceMm(...ends));
  }

  private write({ plane, title, message, scan }: Content): void {
    const { number, tiltDegrees, grid } = this.slice;
    const tilt = tiltDegrees >= NOTABLE_TILT ? `\noblique ${tiltDegrees.toFixed(0)}°` : "";
    const [low, high] = scan?.window ?? [0, 0];
    const texts = {
      ...plane.marks,
      title: title ?? "",
      place: `${plane.name}\n${number + 1}/${grid.shape[plane.normal]}${tilt}`,
      window: scan ? `W ${Math.round(high - low)} L ${Math.round((low + high) / 2)}` : "",
      message: scan ? "" : (message ?? "Loading…"),
    };
    for (const [name, text] of Object.entries(texts)) setText(this.texts[name], text);
  }
}
