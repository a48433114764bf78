import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

/** A new folder that only this user can enter. A socket's path may have about 100 bytes, which a home or TMPDIR can exceed. */
export function createSocketFolder(): string {
  const usual = resolve(tmpdir());
  const isShort = process.platform === "win32" || Buffer.byteLength(usual) < 75;
  return mkdtempSync(join(isShort ? usual : "/tmp", "fleetmem-"));
}
