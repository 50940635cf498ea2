// Two people's versions of one text, as one.

const sentences = (text) => text.match(/[^]+?(?:[.!?]\s+|\n\s*|$)/g) ?? [];

/** Every sentence of both in its order, and those that they share only once. */
export function merged(theirs, mine) {
  const [a, b] = [sentences(theirs), sentences(mine)];
  const same = (i, j) => a[i].trim() === b[j].trim();
  // shared[i][j]: how many sentences a and b have in common from there on
  const shared = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      shared[i][j] = Math.max(shared[i + 1][j], shared[i][j + 1], shared[i + 1][j + 1] + same(i, j));
    }
  }
  let [text, i, j] = ["", 0, 0];
  while (i < a.length || j < b.length) {
    if (/\S$/.test(text)) text += "\n";
    if (i < a.length && j < b.length && same(i, j)) j++;
    else if (i === a.length || (j < b.length && shared[i + 1][j] < shared[i][j + 1])) {
      text += b[j++];
      continue;
    }
    text += a[i++];
  }
  return text;
}
