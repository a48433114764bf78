import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { cleanEnv, tempDir } from "./support/processes.js";

test("the demo plays to its end, and leaves no file and no server behind", async () => {
  const [HOME, TMPDIR] = [tempDir(), tempDir()];
  const env = cleanEnv({ HOME, TMPDIR, TSX_DISABLE_CACHE: "1" });
  const { stdout } = await promisify(execFile)(process.execPath, ["--import", "tsx", "scripts/demo.ts"], { env });
  expect(stdout).toMatch(/tester \(ci\) calls recall.*\n.*\(builder, .*VPN/);
  expect(stdout).toMatch(/builder \(laptop\) calls recall.*\n.*\(tester, .*migration/);
  expect([...readdirSync(HOME), ...readdirSync(TMPDIR)]).toEqual([]);
  const hub = /--listen (\S+)/.exec(stdout)?.[1];
  await expect(fetch(`https://${hub}/healthz`)).rejects.toMatchObject({ cause: { code: "ECONNREFUSED" } });
});
