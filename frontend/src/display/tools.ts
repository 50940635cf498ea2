// What a drag on a tile can do without changing the mask.

import { byAxis } from "../imaging/grid.ts";
import type { Ruler } from "./scene.ts";
import type { Tile } from "./tile.ts";

export interface Drag {
  move(event: PointerEvent): void;
  end?(): void;
}
export type Tool = (tile: Tile, start: PointerEvent) => Drag | undefined;

const PIXELS_PER_WINDOW = 300;
const SHORTEST_RULER_PIXELS = 4;

export const point: Tool = (tile, start) => {
  const move = (event: PointerEvent) => tile.scene.moveTo(tile.voxelAt(event));
  move(start);
  return { move };
};

export const pan: Tool = (tile, start) => {
  const held = tile.voxelAt(start);
  const { normal } = tile.slice.plane;
  return {
    move(event) {
      const now = tile.voxelAt(event);
      tile.scene.panBy(byAxis((axis) => (axis === normal ? 0 : held[axis] - now[axis])));
    },
  };
};

/** To the right widens the window; downward raises its level, which darkens the image. */
export const adjustWindow: Tool = (tile, start) => {
  const { scan } = tile.content();
  if (!scan) return;
  const [low, high] = scan.window;
  return {
    move({ clientX, clientY }) {
      const half = Math.max(((high - low) / 2) * Math.exp((clientX - start.clientX) / PIXELS_PER_WINDOW), 1);
      const level = (low + high) / 2 + ((high - low) * (clientY - start.clientY)) / PIXELS_PER_WINDOW;
      scan.window = [level - half, level + half];
      tile.scene.changed();
    },
  };
};

/** Dragging a ruler's end moves it. A ruler shrunk to nothing goes. */
export const measure: Tool = (tile, start) => {
  const { scene, slice } = tile;
  const at = tile.voxelAt(start);
  const pixels = (ends: Ruler["ends"]) => scene.grid.distanceMm(...ends) * tile.pixelsPerMm;
  const isHeld = (end: typeof at) =>
    Math.round(end[slice.plane.normal]) === slice.number && pixels([end, at]) < 2 * SHORTEST_RULER_PIXELS;
  const held = scene.rulers.find(({ plane, ends }) => plane === slice.plane && ends.some(isHeld));
  const ruler: Ruler = held ?? { plane: slice.plane, ends: [at, at] };
  const moving = held ? held.ends.findIndex(isHeld) : 1;
  if (!held) scene.rulers.push(ruler);
  return {
    move(event) {
      ruler.ends[moving] = tile.voxelAt(event);
      scene.changed();
    },
    end() {
      if (pixels(ruler.ends) < SHORTEST_RULER_PIXELS)
        scene.rulers = scene.rulers.filter((kept) => kept !== ruler);
      scene.changed();
    },
  };
};
