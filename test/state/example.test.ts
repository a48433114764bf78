import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { cleanEnv, tempDir } from "../support/processes.js";

it("takes a task from a request to its result, through an outage and a reconciled obligation", {
  timeout: 300_000,
}, async () => {
  const env = cleanEnv({ HOME: tempDir(), TMPDIR: tempDir(), TSX_DISABLE_CACHE: "1" });
  const { stdout } = await promisify(execFile)(process.execPath, ["--import", "tsx", "examples/six-agents.ts"], {
    env,
  });
  expect(new Set(stdout.match(/\w+(?= calls \w+ \{)/g))).toEqual(
    new Set(["dispatcher", "builder", "runtime", "verifier", "researcher", "archivist"]),
  );
  expect(stdout).toMatch(/You hold it.*researcher calls task.*builder.*Finished.*You hold it.*Finished/s);
  expect(stdout).toMatch(/PROCEED_WITH_FALLBACK:.*Open Loops.*Closed the obligation.*Recorded DEC-001/s);
  expect(stdout).toMatch(/researcher calls recall.*drops a call after 15 s/s);
});
