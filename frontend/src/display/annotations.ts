// What is drawn over the images: the crosshair and the rulers.

import type { Pen, Spot } from "./pen.ts";

const CROSSHAIR = "#6cb2eb99";
const RULER = "#8fd8ff";
const GAP = 14; // leaves the spot itself in view
const TICK = 4;

export function drawCrosshair(pen: Pen, { x, y }: Spot, reach: number): void {
  for (const [right, down] of [
    [1, 0],
    [-1, 0],
    [0, 1],
    [0, -1],
  ]) {
    const at = (distance: number) => ({ x: x + right * distance, y: y + down * distance });
    pen.line(at(GAP), at(reach), CROSSHAIR);
  }
}

export function drawRuler(pen: Pen, from: Spot, to: Spot, lengthMm: number): void {
  const angle = Math.atan2(to.y - from.y, to.x - from.x);
  const [right, down] = [Math.cos(angle), Math.sin(angle)];
  pen.line(from, to, "#000a", 3);
  pen.line(from, to, RULER, 1.5);
  for (const { x, y } of [from, to])
    pen.line(
      { x: x + TICK * down, y: y - TICK * right },
      { x: x - TICK * down, y: y + TICK * right },
      RULER,
      1.5,
    );
  const beyond = { x: to.x + 8 * right, y: to.y + 12 * down };
  pen.text(`${lengthMm.toFixed(1)} mm`, beyond, RULER, right < 0 ? "right" : "left");
}
