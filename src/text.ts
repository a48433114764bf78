/** A path or a name as one word of a shell command in a hint. */
export function shellWord(word: string): string {
  return /^[\p{L}\d_./@+:-]+$/u.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** Permanent: an import compares texts in this form, and makes keys from it. */
export function singleSpaced(text: string): string {
  return text.replace(/\s+/g, " ");
}

/** A document's text: what was written, then each append on a line of its own. */
export function withAppends(text: string, appends: readonly string[]): string {
  const parts = [text, ...appends].filter((part) => part !== "");
  return parts.map((part, index) => (index < parts.length - 1 && !part.endsWith("\n") ? `${part}\n` : part)).join("");
}
