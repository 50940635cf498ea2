// The tumor's regions, by the values of a stored mask, in the colors of the previews.

export type Color = [number, number, number];
export interface Region {
  name: string;
  values: number[];
  color: Color;
}

export const [CORE, EDEMA, ENHANCING, UNDIVIDED] = [1, 2, 3, 5];
export const VALUE_COUNT = UNDIVIDED + 1;

/** From the outermost to the innermost. */
export const REGIONS: Region[] = [
  { name: "whole_tumor", values: [UNDIVIDED], color: [190, 130, 255] },
  { name: "whole_tumor", values: [CORE, EDEMA, ENHANCING], color: [64, 200, 150] },
  { name: "tumor_core", values: [CORE, ENHANCING], color: [240, 90, 70] },
  { name: "enhancing", values: [ENHANCING], color: [250, 220, 60] },
];

/** For each value, the color of the innermost of these regions that holds it. */
export function colorsByValue(regions: Region[]): (Color | undefined)[] {
  const color = (value: number) => regions.findLast(({ values }) => values.includes(value))?.color;
  return Array.from({ length: VALUE_COUNT }, (_, value) => color(value));
}
