// The 3D tile: NiiVue renders the brain with the tumor showing through it.

import { Niivue, NVImage, SLICE_TYPE } from "@niivue/niivue";
import { add } from "../dom.ts";
import { clamp, type Volume, type Voxels } from "../imaging/grid.ts";
import { colorsByValue, EDEMA, ENHANCING, type Region } from "../imaging/regions.ts";
import type { Scan } from "../imaging/scan.ts";
import { onDrag, zoomFactor } from "./gestures.ts";
import { gather, gridAround, MODEL_MM, nearestIn } from "./model.ts";

const UINT8 = 2; // NIfTI's code
const DEGREES_PER_PIXEL = 0.6;
const END_ON = 0.3; // an axis drawn shorter than this points at the reader

export class Rendering {
  private readonly niivue = new Niivue({
    sliceType: SLICE_TYPE.RENDER,
    interactive: false,
    dragAndDropEnabled: false,
    isResizeCanvas: false,
    forceDevicePixelRatio: -1,
    show3Dcrosshair: false,
    isOrientCube: false,
    loadingText: "",
    logLevel: "error",
  });
  private readonly element: HTMLElement;
  private readonly canvas: HTMLCanvasElement;
  private readonly marks: HTMLElement[];
  private inScan: Int32Array = new Int32Array();
  private isWaiting = false;

  constructor(element: HTMLElement) {
    this.element = element;
    this.canvas = add(element, "canvas");
    this.marks = [add(element, "span", "tile-side"), add(element, "span", "tile-side")];
  }

  async open(scan: Scan, brain: Volume): Promise<void> {
    const { niivue } = this;
    const { grid, affine } = gridAround(brain);
    const [low, high] = scan.firstWindow;
    const isBrain = gather(brain.voxels, nearestIn(brain.grid, grid), Number);
    this.inScan = nearestIn(scan.grid, grid);
    const gray = (value: number, at: number) =>
      isBrain[at] * clamp((255 * (value - low)) / (high - low), 0, 255);
    const spacing = [MODEL_MM, MODEL_MM, MODEL_MM];
    const file = NVImage.createNiftiArray(
      grid.shape,
      spacing,
      affine.flat(),
      UINT8,
      gather(scan.voxels, this.inScan, gray),
    );
    const image = await NVImage.loadFromUrl({
      url: file.buffer as ArrayBuffer,
      name: "brain.nii",
      cal_min: 10,
      cal_max: 170,
    });
    Object.assign(this.canvas, { width: 1, height: 1 }); // NiiVue draws several times as it starts
    await niivue.attachToCanvas(this.canvas, false);
    niivue.addVolume(image);
    niivue.createEmptyDrawing();
    Object.assign(niivue.scene, { renderAzimuth: 180, renderElevation: 25, volScaleMultiplier: 1.35 });
    this.listen();
  }

  showMask(labels: Voxels, regions: Region[]): void {
    const { niivue } = this;
    const colors = colorsByValue(regions);
    const showsCore = regions.some(({ values }) => !values.includes(EDEMA) && values.includes(ENHANCING));
    const opacity = (value: number) => (showsCore && value === EDEMA ? 48 : 255);
    colors.forEach((color, value) =>
      niivue.drawLut.lut.set(color ? [...color, opacity(value)] : [0, 0, 0, 0], 4 * value),
    );
    niivue.drawOpacity = 1;
    niivue.drawBitmap = gather(labels, this.inScan, (value) => (colors[value] ? value : 0));
    niivue.refreshColormaps();
    niivue.refreshDrawing(false);
    this.changed();
  }

  private listen(): void {
    const { scene } = this.niivue;
    onDrag(this.element, (start) => {
      const { renderAzimuth, renderElevation } = scene;
      return {
        move: ({ clientX, clientY }) => {
          scene.renderAzimuth =
            (((renderAzimuth + (clientX - start.clientX) * DEGREES_PER_PIXEL) % 360) + 360) % 360;
          scene.renderElevation = clamp(
            renderElevation + (clientY - start.clientY) * DEGREES_PER_PIXEL,
            -90,
            90,
          );
          this.changed();
        },
      };
    });
    const zoom = (event: WheelEvent) => {
      event.preventDefault();
      scene.volScaleMultiplier = clamp(scene.volScaleMultiplier * zoomFactor(event), 0.8, 2);
      this.changed();
    };
    this.element.addEventListener("wheel", zoom, { passive: false });
    new ResizeObserver(() => this.changed()).observe(this.element);
  }

  private changed(): void {
    if (this.isWaiting) return;
    this.isWaiting = true;
    requestAnimationFrame(() => {
      this.isWaiting = false;
      const { clientWidth: width, clientHeight: height } = this.element;
      if (!width || !height) return;
      Object.assign(this.canvas, { width, height });
      this.niivue.drawScene();
      this.placeMarks(width, height);
    });
  }

  /** From the matrix that NiiVue draws with, at the tile's edge whatever the zoom. */
  private placeMarks(width: number, height: number): void {
    const { renderAzimuth, renderElevation } = this.niivue.scene;
    const [, turn] = this.niivue.calculateMvpMatrix(
      null,
      [0, 0, width, height],
      renderAzimuth,
      renderElevation,
    );
    const [right, down, nearness] = [turn[0], -turn[1], -turn[2]]; // its z points away from the reader
    const length = Math.hypot(right, down);
    this.marks.forEach((mark, n) => {
      const [name, way] = n ? ["L", -1] : ["R", 1];
      const depth = way * nearness > 0 ? "near" : "far";
      const [x, y] =
        length < END_ON
          ? [way * Math.sign(right || 1), 0.85]
          : [(way * right) / length, (way * down) / length];
      mark.textContent = length < END_ON ? `${name} ${depth}` : name;
      const [left, top] = [50 + 49 * x, 50 + 49 * y];
      Object.assign(mark.style, { left: `${left}%`, top: `${top}%`, translate: `-${left}% -${top}%` });
    });
  }
}
