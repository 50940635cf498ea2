// The controls that change what is seen, and nothing that is stored.

import type { Overlay, Ruler } from "../display/scene.ts";
import { all, one, onClick, press, setText } from "../dom.ts";
import { parsePoint, type Point, type Voxels } from "../imaging/grid.ts";
import { REGIONS } from "../imaging/regions.ts";
import { PLANES } from "../imaging/slice.ts";
import { fetchVolume, onGrid } from "../server.ts";
import { type Exam, settings } from "./exam.ts";
import { attempt, choose, say } from "./status.ts";

const OVERLAYS: Overlay[] = ["outline", "fill", "off"];
const ZOOM_STEP = 1.25;

export function controlViewing(exam: Exam): void {
  const { scene } = exam;
  const isChecked = (id: string) => one<HTMLInputElement>(`#${id}`).checked;
  const read = () => {
    const shown = all<HTMLInputElement>("[name=region]:checked").map(({ value }) => value);
    scene.regions = REGIONS.filter(({ name }) => shown.includes(name));
    scene.fillOpacity = one<HTMLInputElement>("#opacity").valueAsNumber;
    scene.crosshair = isChecked("crosshair");
    scene.smooth = isChecked("smooth");
    scene.changed();
  };
  const actions: Record<string, () => unknown> = {
    "next-overlay": () => (scene.overlay = OVERLAYS[(OVERLAYS.indexOf(scene.overlay) + 1) % OVERLAYS.length]),
    "next-slice": () => scene.step(exam.plane, 1),
    "previous-slice": () => scene.step(exam.plane, -1),
    "zoom-in": () => scene.zoomBy(ZOOM_STEP),
    "zoom-out": () => scene.zoomBy(1 / ZOOM_STEP),
    "clear-rulers": () => (scene.rulers = []),
    shortcuts: () => choose("#shortcuts"),
    dismiss: () => say(""),
    reset() {
      scene.fit();
      for (const { scan } of exam.sequences) if (scan) scan.window = scan.firstWindow;
    },
  };
  onClick("view", (name) => {
    actions[name]();
    scene.changed();
  });
  onClick("overlay", (name) => {
    scene.overlay = name as Overlay;
    scene.changed();
  });
  one("#display").addEventListener("input", read);
  read();
  scene.watch(() => {
    press("overlay", scene.overlay);
    one("#opacity").hidden = scene.overlay !== "fill";
    one("[data-view=clear-rulers]").hidden = !scene.rulers.length;
    showReadout(exam);
  });
  controlUncertainty(exam);
  controlLesions(exam);
}

function showReadout({ scene: { grid, point }, sequence }: Exam): void {
  const world = grid.toWorld(point).map((mm) => mm.toFixed(1));
  setText(one("#intensity"), `${sequence.title} ${sequence.scan?.voxels[grid.index(point)] ?? ""}`);
  setText(one("#position"), `at RAS ${world.join(", ")} mm`);
}

function controlUncertainty(exam: Exam): void {
  const box = one<HTMLInputElement>("#uncertainty");
  let voxels: Voxels | undefined;
  box.addEventListener("input", async () => {
    if (!voxels)
      await attempt(
        async () => (voxels = onGrid(await fetchVolume(settings.urls.uncertainty), exam.scene.grid).voxels),
      );
    if (!voxels) box.checked = false;
    exam.uncertainty = box.checked ? voxels : undefined;
    exam.scene.changed();
  });
}

function controlLesions(exam: Exam): void {
  const { scene } = exam;
  let diameters: Ruler[] = [];
  let source: HTMLElement | undefined;
  let current = -1;
  const showDiameters = (rulers: Ruler[]) => {
    scene.rulers = [...scene.rulers.filter((ruler) => !diameters.includes(ruler)), ...rulers];
    diameters = rulers;
  };
  onClick("jump", (place, button) => {
    current = all("[data-jump]").indexOf(button);
    showDiameters([]);
    scene.jumpTo(parsePoint(place));
  });
  onClick("diameters", (text, button) => {
    source = button;
    const world = text.split(";").map(parsePoint);
    const ends = world.map((end) => scene.grid.toVoxel(end));
    showDiameters([0, 2].map((n) => ({ plane: PLANES.axial, ends: [ends[n], ends[n + 1]] })));
    exam.plane = PLANES.axial;
    scene.jumpTo(world[0].map((mm, axis) => (mm + world[1][axis]) / 2) as Point);
  });
  onClick("next-lesion", () => {
    const lesions = all("[data-jump]");
    lesions[(current + 1) % lesions.length]?.click();
  });
  scene.watch(() => {
    if (!diameters.length || (source?.isConnected && !exam.draft.unsaved)) return;
    showDiameters([]); // they were measured on another outline
    scene.changed();
  });
  all("[data-jump]")[0]?.click();
}
