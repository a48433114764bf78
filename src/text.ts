/** A path or a name as one word of a shell command in a hint. */
export function shellWord(word: string): string {
  return /^[\p{L}\d_./@+:-]+$/u.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** Permanent: an import compares texts in this form, and makes keys from it. */
export function singleSpaced(text: string): string {
  return text.replace(/\s+/g, " ");
}
