// The brush's outline under the pointer, at its true size.

import type { Tile } from "../display/tile.ts";
import { add } from "../dom.ts";

/** `diameterMm` gives 0 while no brush is in hand. */
export function followPointer(tile: Tile, diameterMm: () => number): void {
  const ring = add(tile.element, "span", "brush-cursor");
  let pointer: PointerEvent | undefined;
  const place = () => {
    ring.hidden = !pointer || !diameterMm();
    if (!pointer || ring.hidden) return;
    const { left, top } = tile.element.getBoundingClientRect();
    const width = `${diameterMm() * tile.pixelsPerMm}px`;
    Object.assign(ring.style, {
      width,
      height: width,
      left: `${pointer.clientX - left}px`,
      top: `${pointer.clientY - top}px`,
    });
  };
  for (const name of ["pointermove", "pointerleave"] as const)
    tile.element.addEventListener(name, (event) => {
      pointer = name === "pointermove" ? event : undefined;
      place();
    });
  tile.scene.watch(place);
}
