// Drawing on a tile. Lines and text keep their size at any zoom.

export type Spot = { x: number; y: number };

const scratch = document.createElement("canvas");

export class Pen {
  private readonly context: CanvasRenderingContext2D;
  private readonly toScreen: DOMMatrix;

  /** Clears the canvas. `toScreen` takes a slice's pixels to CSS pixels. */
  constructor(canvas: HTMLCanvasElement, toScreen: DOMMatrix) {
    const shown = canvas.getBoundingClientRect();
    const [width, height] = [shown.width, shown.height].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    this.toScreen = toScreen;
    this.context = canvas.getContext("2d")!;
    this.context.setTransform(width / shown.width, 0, 0, height / shown.height, 0, 0);
    this.context.clearRect(0, 0, shown.width, shown.height);
  }

  picture(picture: ImageData, smooth: boolean): void {
    const { context } = this;
    const { a, b, c, d, e, f } = this.toScreen;
    Object.assign(scratch, { width: picture.width, height: picture.height });
    scratch.getContext("2d")!.putImageData(picture, 0, 0);
    context.save();
    context.transform(a, b, c, d, e, f);
    context.imageSmoothingEnabled = smooth;
    context.imageSmoothingQuality = "high";
    context.drawImage(scratch, -0.5, -0.5); // a voxel's coordinates are those of its center
    context.restore();
  }

  trace(inSlice: Path2D, color: string, width: number): void {
    const path = new Path2D();
    path.addPath(inSlice, this.toScreen);
    this.stroke(path, color, width);
  }

  line(from: Spot, to: Spot, color: string, width = 1): void {
    this.stroke(new Path2D(`M${from.x} ${from.y}L${to.x} ${to.y}`), color, width);
  }

  text(text: string, { x, y }: Spot, color: string, textAlign: CanvasTextAlign): void {
    const style = {
      font: "12px system-ui, sans-serif",
      textBaseline: "middle",
      lineJoin: "round",
      textAlign,
    };
    Object.assign(this.context, style, { fillStyle: color, strokeStyle: "#000", lineWidth: 3 });
    this.context.strokeText(text, x, y);
    this.context.fillText(text, x, y);
  }

  private stroke(path: Path2D, strokeStyle: string, lineWidth: number): void {
    Object.assign(this.context, { strokeStyle, lineWidth, lineCap: "square" });
    this.context.stroke(path);
  }
}
