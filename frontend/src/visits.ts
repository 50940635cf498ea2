// A patient's visits side by side: a linked tile in each `[data-visit]` within `#visits`.
// They open at its `data-start`. Buttons: `data-plane`, `data-jump`, `data-overlay` and `data-fit`.

import { listen } from "./display/gestures.ts";
import { type Overlay, Scene } from "./display/scene.ts";
import { type Content, Tile } from "./display/tile.ts";
import { point } from "./display/tools.ts";
import { add, all, onClick, press } from "./dom.ts";
import { parsePoint } from "./imaging/grid.ts";
import { asScan } from "./imaging/scan.ts";
import { PLANES } from "./imaging/slice.ts";
import { fetchVolume, messageOf, onGrid } from "./server.ts";

let scene: Scene | undefined;
let plane = PLANES.axial;
let wanted = all("#visits")[0]?.dataset.start;

function jump(place: string | undefined): void {
  wanted = place;
  if (place) scene?.jumpTo(parsePoint(place));
}

async function show(visit: HTMLElement): Promise<void> {
  const waiting = add(add(visit, "div", "tile"), "span", "tile-message");
  waiting.textContent = "Loading…";
  try {
    const [image, labels] = await Promise.all([visit.dataset.image!, visit.dataset.labels!].map(fetchVolume));
    const scan = asScan(onGrid(image, scene?.grid ?? image.grid));
    const layers = { scan, labels: onGrid(labels, scan.grid).voxels };
    if (!scene) {
      scene = new Scene(scan.grid, scan.head);
      jump(wanted);
    }
    listen(new Tile(visit, scene, (): Content => ({ plane, ...layers })), () => point);
    waiting.parentElement!.remove();
  } catch (error) {
    waiting.textContent = messageOf(error);
  }
}

Object.assign(add(document.head, "link"), {
  rel: "stylesheet",
  href: new URL("../viewer/tiles.css", import.meta.url),
});
press("plane", "axial");
onClick("jump", jump);
onClick("plane", (name) => {
  plane = PLANES[name];
  press("plane", name);
  scene?.changed();
});
onClick("overlay", (name) => {
  if (!scene) return;
  scene.overlay = name as Overlay;
  press("overlay", name);
  scene.changed();
});
onClick("fit", () => scene?.fit());
all("#visits [data-visit]").forEach(show);
