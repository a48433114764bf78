const PLAIN = /^[\w@+=:,./-]+$/;

export function posixLine(argv: readonly string[]): string {
  return argv.map((word) => (PLAIN.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(" ");
}

/** To PowerShell a quoted first word is a string, unless `&` calls it. */
export function powerShellLine(argv: readonly string[]): string {
  const line = argv.map((word) => (/^[\w=:./-]+$/.test(word) ? word : `'${word.replace(/['‘’]/g, "$&$&")}'`)).join(" ");
  return line.startsWith("'") ? `& ${line}` : line;
}

export function shellLine(argv: readonly string[], usesPowerShell = true): string {
  return process.platform === "win32" && usesPowerShell ? powerShellLine(argv) : posixLine(argv);
}
