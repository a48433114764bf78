// Pipes 1 GB of JSON Lines into `import` and checks its peak memory. Many short lines without keys load the count of
// occurrences, and long ones make up the size.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { peakProbe } from "../../../scripts/fleet/peak.js";
import { startCli } from "../../../scripts/fleet/processes.js";

const SHORT_LINES = 120_000;
const FILE_BYTES = 1e9;
const PEAK_BYTES = 300e6;

let lines = 0;
function* file(): Generator<string> {
  const transcript = "What was said, at length. ".repeat(1500);
  for (let bytes = 0; bytes < FILE_BYTES; lines++) {
    const meta = lines < SHORT_LINES ? undefined : { transcript };
    const line = `${JSON.stringify({ text: `Note ${lines} on the deploy`, subject: `topic-${lines % 50}`, meta })}\n`;
    bytes += line.length;
    yield line;
  }
}

const folder = mkdtempSync(join(tmpdir(), "fleetmem-"));
try {
  const probe = peakProbe(folder);
  const identity = ["--agent", "loader", "--workspace", "large", "--session", "load"];
  const run = startCli(["import", "-", "--json", "--home", join(folder, "home"), ...identity], {
    env: { HOME: folder, ...probe.env },
  });
  await pipeline(file(), run.child.stdin);
  const ran = await run.exited;
  assert.equal(ran.json.imported, lines, ran.stdout + ran.stderr);
  const peakBytes = probe.peakBytes();
  console.log(`Imported ${lines} lines, 1 GB, with a peak of ${Math.round(peakBytes / 1e6)} MB.`);
  assert.ok(peakBytes > 0 && peakBytes < PEAK_BYTES);
} finally {
  rmSync(folder, { recursive: true, force: true });
}
