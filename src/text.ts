/** A path or a name as one word of a shell command in a hint. */
export function shellWord(word: string): string {
  return /^[\p{L}\d_./@+:-]+$/u.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
