// The exam that the page shows, as far as it has loaded.

import { Scene } from "../display/scene.ts";
import { one } from "../dom.ts";
import { Draft } from "../editing/draft.ts";
import type { Grid, Volume, Voxels } from "../imaging/grid.ts";
import { asScan, type Range, type Scan } from "../imaging/scan.ts";
import { PLANES } from "../imaging/slice.ts";
import { ask, fetchVolume, messageOf, onGrid } from "../server.ts";
import { say } from "./status.ts";

export interface Sequence {
  name: string;
  title: string;
  url: string;
  scan?: Scan;
  fault?: string;
}

/** What the server wrote into the page. */
export const settings: { sequences: Sequence[]; first: string; urls: Record<string, string> } = JSON.parse(
  one("#settings").textContent!,
);

/** The facts of the version that the draft was made from, which come with its panel. */
export const version = () => one("#version").dataset as Record<string, string>;

export class Exam {
  readonly scene: Scene;
  readonly sequences = settings.sequences;
  /** The sequence and the plane of the largest tile. */
  sequence: Sequence;
  plane = PLANES.axial;
  draft: Draft;
  uncertainty?: Voxels;
  /** The intensities of the shown sequence that a brush may change, if it is so limited. */
  threshold?: Range;

  static async open(): Promise<Exam> {
    const first = settings.sequences.find(({ name }) => name === settings.first)!;
    const [image, labels] = await Promise.all([first.url, version().labels].map(fetchVolume));
    first.scan = asScan(image);
    const exam = new Exam(first, labels);
    for (const sequence of exam.sequences) if (!sequence.scan) exam.load(sequence);
    return exam;
  }

  private constructor(first: Sequence, labels: Volume) {
    const { grid, head } = first.scan!;
    this.scene = new Scene(grid, head);
    this.sequence = first;
    this.draft = new Draft(labelsOn(grid, labels));
  }

  /** A version's panel and labels. Nothing changes until `show` is called. */
  async fetchVersion(number: number | string): Promise<{ labels: Uint8Array; show(draft: Draft): void }> {
    const panel = await readPanel(await ask(`${settings.urls.panel}?version=${number}`));
    const labels = labelsOn(this.scene.grid, await fetchVolume(panel.dataset.labels!));
    return {
      labels,
      show: (draft) => {
        this.draft = draft;
        this.showPanel(panel);
      },
    };
  }

  async showVersion(number: number | string): Promise<void> {
    const { labels, show } = await this.fetchVersion(number);
    if (this.draft.unsaved) throw new Error("Save or discard your changes first.");
    show(new Draft(labels));
    say("");
  }

  showPanel(panel: HTMLElement): void {
    one("#version").replaceWith(panel);
    const { number, state, stateName } = version();
    Object.assign(one("#study-state"), { className: `badge ${state}`, textContent: stateName });
    history.replaceState(null, "", location.pathname + ("isNewest" in version() ? "" : `?version=${number}`));
    this.scene.changed();
  }

  private async load(sequence: Sequence): Promise<void> {
    try {
      sequence.scan = asScan(onGrid(await fetchVolume(sequence.url), this.scene.grid));
    } catch (error) {
      sequence.fault = messageOf(error);
      say(`${sequence.title} did not load. ${sequence.fault}`, "error");
    }
    this.scene.changed();
  }
}

export const labelsOn = (grid: Grid, labels: Volume) => onGrid(labels, grid).voxels as Uint8Array;

export async function readPanel(response: Response): Promise<HTMLElement> {
  return new DOMParser().parseFromString(await response.text(), "text/html").getElementById("version")!;
}
