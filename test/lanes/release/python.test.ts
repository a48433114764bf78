// A program that imports a release's Python client keeps working, whichever of client and server is upgraded.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { cleanEnv } from "../../support/processes.js";
import { type Build, CURRENT, RELEASES } from "./builds.js";
import { runningApi } from "./homes.js";
import { Transcript } from "./transcript.js";

async function tour(client: Build, server: Build) {
  const { url, tokens } = await runningApi(server);
  const PYTHONPATH = join(client.dir, "clients", "python", "src");
  const env = cleanEnv({ PYTHONPATH, FLEETMEM_URL: url, FLEETMEM_TOKEN: tokens.lead });
  const script = join(import.meta.dirname, "python_tour.py");
  const { stdout } = await promisify(execFile)(process.env.PYTHON ?? "python3", [script], { env });
  const { source, names, answers } = JSON.parse(stdout);
  expect(source).toContain(PYTHONPATH);
  const transcript = new Transcript();
  for (const [name, answer] of answers) transcript.add(name, [], answer);
  return { transcript, names: names as Record<string, boolean> };
}

describe.each(RELEASES)("the Python client of $name", (release) => {
  test("keeps its names and parameters, and each method answers with the same fields", async () => {
    const [before, after] = [await tour(release, release), await tour(CURRENT, CURRENT)];
    const names = Object.keys(before.names);
    expect(names.filter((name) => !(name in after.names))).toEqual([]);
    const isNewlyRequired = (name: string) =>
      after.names[name] && !before.names[name] && name.split("(")[0] in before.names;
    expect(Object.keys(after.names).filter(isNewlyRequired)).toEqual([]);

    before.transcript.expectToUse(names.filter((name) => /^Fleetmem\.[a-z]\w*$/.test(name)));
    before.transcript.expectKeptBy(after.transcript);
    before.transcript.expectKeptBy((await tour(release, CURRENT)).transcript);
    before.transcript.expectKeptBy((await tour(CURRENT, release)).transcript);
  });
});
