import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** A Node process that is started with `env` leaves its peak resident memory in `folder` as it ends. */
export function peakProbe(folder: string): { env: Record<string, string>; peakBytes(): number } {
  const [probe, peakFile] = [join(folder, "probe.cjs"), join(folder, "peak")];
  const peak = "String(process.resourceUsage().maxRSS * 1024)";
  mkdirSync(folder, { recursive: true });
  writeFileSync(probe, `process.on("exit", () => require("node:fs").writeFileSync(process.env.PEAK_FILE, ${peak}));`);
  return {
    env: { PEAK_FILE: peakFile, NODE_OPTIONS: `--require ${JSON.stringify(probe)}` },
    peakBytes: () => Number(readFileSync(peakFile, "utf8")),
  };
}
