// Mouse, trackpad and pen on a tile.

import { clamp } from "../imaging/grid.ts";
import type { Tile } from "./tile.ts";
import { adjustWindow, type Drag, pan, type Tool } from "./tools.ts";

const WHEEL_PER_SLICE = 30; // a trackpad sends many small steps, a mouse few large ones
const WHEEL_PAUSE_MS = 150;

let drags = 0;

/** The slice must not change under a stroke or a ruler, so keys and the wheel wait for its end. */
export const isDragging = () => drags > 0;

/** A pinch arrives as a wheel with Ctrl. */
export const zoomFactor = ({ deltaY }: WheelEvent) => Math.exp(-clamp(deltaY, -20, 20) / 100);

export function onDrag(element: HTMLElement, begin: (start: PointerEvent) => Drag | undefined): void {
  let drag: Drag | undefined;
  element.addEventListener("pointerdown", (event) => {
    if (isDragging() || !(drag = begin(event))) return;
    drags++;
    element.setPointerCapture(event.pointerId);
  });
  element.addEventListener("pointermove", (event) => {
    if (!element.hasPointerCapture(event.pointerId)) return;
    const between = event.getCoalescedEvents?.() ?? [];
    for (const move of between.length ? between : [event]) drag?.move(move);
  });
  element.addEventListener("lostpointercapture", () => {
    if (!drag) return;
    drag.end?.();
    drag = undefined;
    drags--;
  });
  element.addEventListener("contextmenu", (event) => event.preventDefault());
}

export function listen(tile: Tile, chosen: () => Tool): void {
  onDrag(tile.element, (event) => {
    const isSecondary = event.button === 2 || event.ctrlKey;
    const tool = isSecondary ? adjustWindow : event.button === 1 || event.shiftKey ? pan : chosen();
    return tool(tile, event);
  });
  let [turned, lastTurn] = [0, -Infinity];
  const wheel = (event: WheelEvent) => {
    event.preventDefault();
    if (isDragging()) return;
    if (event.ctrlKey || event.metaKey) return tile.scene.zoomBy(zoomFactor(event), tile.voxelAt(event));
    const isFirst = event.timeStamp - lastTurn > WHEEL_PAUSE_MS;
    turned = (isFirst ? 0 : turned) + event.deltaY;
    lastTurn = event.timeStamp;
    if (!isFirst && Math.abs(turned) < WHEEL_PER_SLICE) return;
    tile.scene.step(tile.slice.plane, -Math.sign(turned));
    turned = 0;
  };
  tile.element.addEventListener("wheel", wheel, { passive: false });
}
