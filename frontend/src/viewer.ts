// The viewer's page.

import { adjustWindow, measure, pan, point, type Tool } from "./display/tools.ts";
import { all, one, onClick, press } from "./dom.ts";
import { controlCorrecting, mayEdit } from "./page/correcting.ts";
import { followPointer } from "./page/cursor.ts";
import { Exam } from "./page/exam.ts";
import { listenToKeys } from "./page/keys.ts";
import { layOut } from "./page/layout.ts";
import { brushMm, paintingTools } from "./page/painting.ts";
import { controlVersions } from "./page/saving.ts";
import { attempt } from "./page/status.ts";
import { controlThreshold } from "./page/threshold.ts";
import { controlViewing } from "./page/viewing.ts";
import { showIn3D } from "./page/volume-tile.ts";

const VIEWING_TOOLS: Record<string, Tool> = { point, pan, window: adjustWindow, ruler: measure };

function start(exam: Exam): void {
  const tools = { ...VIEWING_TOOLS, ...paintingTools(exam) };
  let tool = "point";
  const isBrushing = () => tool === "brush" || tool === "erase";
  onClick("tool", (name) => {
    tool = name;
    exam.scene.changed();
  });
  exam.scene.watch(() => {
    if (!(tool in VIEWING_TOOLS) && !mayEdit(exam)) tool = "point";
    one("#viewer").dataset.holding = tool;
    press("tool", tool);
  });
  if (all("#correct").length) {
    controlCorrecting(exam);
    controlThreshold(exam, isBrushing);
  }
  for (const tile of layOut(exam, () => tools[tool]))
    followPointer(tile, () => (isBrushing() ? brushMm() : 0));
  controlViewing(exam);
  controlVersions(exam);
  listenToKeys(exam.scene);
  one("#viewer").classList.remove("loading");
  showIn3D(exam);
}

attempt(async () => start(await Exam.open()), "The exam did not load.");
