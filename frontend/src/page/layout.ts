// The tiles, and the ways to arrange them.

import { listen } from "../display/gestures.ts";
import { type Content, Tile } from "../display/tile.ts";
import { point, type Tool } from "../display/tools.ts";
import { one, onClick, press } from "../dom.ts";
import { type Plane, PLANES } from "../imaging/slice.ts";
import type { Exam, Sequence } from "./exam.ts";

export function layOut(exam: Exam, tool: () => Tool): Tile[] {
  const { scene } = exam;
  const stage = one("#tiles");
  let arrangement = "planes";
  let lastOverview = arrangement;

  const content = (sequence: Sequence, plane: Plane): Content => ({
    plane,
    title: sequence.title,
    message: sequence.fault,
    scan: sequence.scan,
    labels: exam.draft.voxels,
    uncertainty: exam.uncertainty,
    threshold: sequence === exam.sequence ? exam.threshold : undefined,
  });
  const arrange = (name: string) => {
    if (name === "planes" || name === "sequences") lastOverview = name;
    arrangement = name;
    scene.changed();
  };
  const enlarge = (name: string) => arrange(arrangement === name ? lastOverview : name);
  const addTile = (kind: string, sequence: () => Sequence, plane: () => Plane) => {
    const tile = new Tile(stage, scene, () => content(sequence(), plane()));
    tile.element.classList.add(kind);
    tile.element.addEventListener("pointerdown", () => {
      if (!exam.threshold) exam.sequence = sequence(); // a threshold belongs to its own sequence
    });
    tile.element.addEventListener("dblclick", () => {
      if (tool() !== point) return;
      exam.plane = plane();
      enlarge("single");
    });
    listen(tile, tool);
    return tile;
  };
  const otherPlane = (n: number) => Object.values(PLANES).filter((plane) => plane !== exam.plane)[n];

  scene.watch(() => {
    stage.className = `tiles ${arrangement}`;
    press("layout", arrangement);
    press("plane", exam.plane.name.toLowerCase());
    press("sequence", exam.sequence.name);
  });
  one("#volume").addEventListener("dblclick", () => enlarge("volume"));
  onClick("layout", arrange);
  onClick("plane", (name) => {
    exam.plane = PLANES[name];
    arrange(arrangement === "volume" ? "single" : arrangement);
  });
  onClick("sequence", (name) => {
    exam.sequence = exam.sequences.find((sequence) => sequence.name === name)!;
    scene.changed();
  });
  return [
    addTile(
      "main",
      () => exam.sequence,
      () => exam.plane,
    ),
    ...[0, 1].map((n) =>
      addTile(
        "small",
        () => exam.sequence,
        () => otherPlane(n),
      ),
    ),
    ...exam.sequences.map((sequence) =>
      addTile(
        "sequence",
        () => sequence,
        () => exam.plane,
      ),
    ),
  ];
}
