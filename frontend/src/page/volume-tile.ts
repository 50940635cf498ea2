// Starting the 3D tile once the slices are on show, and keeping its mask current.

import { isDragging } from "../display/gestures.ts";
import { one } from "../dom.ts";
import { fetchVolume, messageOf } from "../server.ts";
import { type Exam, settings } from "./exam.ts";

const NO_WEBGL =
  "3D needs WebGL2, which is off or missing in this browser. Everything else works without it.";
const LOST = "The browser has stopped the 3D view. Reload the page to get it back.";

export async function showIn3D(exam: Exam): Promise<void> {
  const [element, message] = [one("#volume"), one("#volume .tile-message")];
  const fail = (text: string) => element.replaceChildren(Object.assign(message, { textContent: text }));
  const probe = document.createElement("canvas").getContext("webgl2");
  if (!probe) return fail(NO_WEBGL);
  probe.getExtension("WEBGL_lose_context")?.loseContext();
  try {
    const scan = exam.sequence.scan!;
    const [{ Rendering }, brain] = await Promise.all([
      import("../display/rendering.ts"),
      fetchVolume(settings.urls.brain),
    ]);
    const rendering = new Rendering(element);
    await rendering.open(scan, brain);
    message.remove();
    element.addEventListener("webglcontextlost", () => fail(LOST), { capture: true });
    let shown: unknown[] = [];
    exam.scene.watch(() => {
      const { draft, scene } = exam;
      const now = [draft, draft.revision, scene.regions];
      if (isDragging() || !element.clientWidth || now.every((part, n) => part === shown[n])) return;
      shown = now;
      rendering.showMask(draft.voxels, scene.regions);
    });
  } catch (error) {
    fail(messageOf(error));
  }
}
