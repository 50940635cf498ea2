// A mask being edited: what differs from the saved one, and the way back.

import { VALUE_COUNT } from "../imaging/regions.ts";
import type { Slice } from "../imaging/slice.ts";

export interface Stroke {
  slice: Slice;
  value: number;
  pixels: Set<number>;
}

export interface Edit {
  indices: number[];
  /** The values that these voxels do not hold now. Both undo and redo swap them in. */
  others: number[];
  stroke?: Stroke;
  /** For a fill between slices: the kind of stroke that it carried. */
  fills?: Omit<Stroke, "pixels">;
}

export class Draft {
  readonly voxels: Uint8Array;
  /** How many voxels hold each value. */
  readonly counts: number[] = Array(VALUE_COUNT).fill(0);
  readonly done: Edit[] = [];
  readonly undone: Edit[] = [];
  /** How many voxels differ from the saved mask. */
  unsaved = 0;
  /** Rises with every change. */
  revision = 0;
  private saved: Uint8Array;

  constructor(saved: Uint8Array) {
    this.saved = saved;
    this.voxels = saved.slice();
    for (let index = 0; index < saved.length; index++) this.counts[saved[index]]++;
  }

  /** Make changes as one step to undo. It may go on, until another begins. */
  begin(kind: Partial<Edit> = {}): (index: number, value: number) => void {
    const edit: Edit = { indices: [], others: [], ...kind };
    return (index, value) => {
      const changes = this.voxels[index] !== value;
      // A stroke over what is right already still gives a shape to fill from.
      if ((changes || edit.stroke) && this.done.at(-1) !== edit) {
        this.done.push(edit);
        this.undone.length = 0;
      }
      if (!changes) return;
      edit.indices.push(index);
      edit.others.push(this.swap(index, value));
    };
  }

  undo(): void {
    this.turn(this.done, this.undone);
  }

  redo(): void {
    this.turn(this.undone, this.done);
  }

  replace(voxels: Uint8Array): void {
    const set = this.begin();
    for (let index = 0; index < voxels.length; index++)
      if (voxels[index] !== this.voxels[index]) set(index, voxels[index]);
  }

  discard(): void {
    this.replace(this.saved);
  }

  /** `sent` is the mask as it went to the server, since drawing may have gone on meanwhile. */
  markSaved(sent: Uint8Array): void {
    this.saved = sent;
    this.unsaved = 0;
    for (let index = 0; index < sent.length; index++) if (sent[index] !== this.voxels[index]) this.unsaved++;
  }

  /** The unsaved changes laid on another's version, and how many voxels both changed in different ways. */
  onTopOf(theirs: Uint8Array): { draft: Draft; clashes: number } {
    const draft = new Draft(theirs);
    const set = draft.begin();
    let clashes = 0;
    for (let index = 0; index < theirs.length; index++) {
      const [mine, before] = [this.voxels[index], this.saved[index]];
      if (mine === before) continue;
      if (theirs[index] !== before && theirs[index] !== mine) clashes++;
      set(index, mine);
    }
    return { draft, clashes };
  }

  private turn(from: Edit[], to: Edit[]): void {
    const edit = from.pop();
    if (!edit) return;
    edit.indices.forEach((index, n) => (edit.others[n] = this.swap(index, edit.others[n])));
    to.push(edit);
  }

  private swap(index: number, value: number): number {
    const before = this.voxels[index];
    this.voxels[index] = value;
    this.counts[before]--;
    this.counts[value]++;
    this.unsaved += Number(value !== this.saved[index]) - Number(before !== this.saved[index]);
    this.revision++;
    return before;
  }
}
