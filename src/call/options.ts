// The library's options are plain objects, so JavaScript lets a misspelt one pass without a word.

const warned = new Set<string>();

/** Once a process, since a server makes a handle for each request. */
export function warnOnce(message: string): void {
  if (warned.has(message)) return;
  warned.add(message);
  process.emitWarning(message, { type: "FleetmemWarning", code: "FLEETMEM_IGNORED_OPTION" });
}

/** A warning and not an error: a program that passes more than it needs to must keep working. */
export function warnOfUnknownOptions(
  method: string,
  given: object | undefined,
  known: readonly string[],
  unlisted: readonly string[] = [],
): void {
  for (const name of Object.keys(given ?? {})) {
    if (known.includes(name) || unlisted.includes(name)) continue;
    const advice =
      name === "about" ? "To confine calls to a subject, use as({ about })." : `It takes ${known.join(", ")}.`;
    warnOnce(`${method} has no option ${JSON.stringify(name)}, and ignores it. ${advice}`);
  }
}
