/** A record as a model is shown it, in the brief or beside a prompt. */
export interface ShownItem {
  id: string;
  name: string;
  text: string;
  agent: string;
  at: string;
  changedAt: string;
  newer?: string | undefined;
}

/** Stays one line of plain text, whatever a file name, a commit message or a record holds. */
export function plainLine(text: string): string {
  return text.replace(/(?:[^\P{Cc}\t]|[\u2028-\u202e\u2066-\u2069])+/gu, " ");
}

/** Stored text is quoted or indented, so that none of it can pass for one of the brief's own headings. */
export function linesOf(text: string): string[] {
  return text
    .trimEnd()
    .split(/\r\n|[\r\n\u2028\u2029]/)
    .map(plainLine);
}

/** A server of release 1 sends no `changedAt`. */
export const creditOf = ({ agent, at, changedAt = at }: ShownItem): string => `${agent}, ${changedAt.slice(0, 10)}`;

export function memoryLine(item: ShownItem): string {
  const outdated = item.newer ? `, may be outdated by ${item.newer.slice(0, 8)}` : "";
  return `- ${plainLine(item.name)} (${creditOf(item)}, id ${item.id.slice(0, 8)}${outdated}): ${linesOf(item.text).join("\n  > ")}`;
}
