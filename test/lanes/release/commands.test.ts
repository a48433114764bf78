// A script that runs a release's commands keeps working. They come from its own shell completions.
import { describe, expect, test } from "vitest";
import { usePostgres } from "../postgres/relays.js";
import { type Build, CURRENT, RELEASES } from "./builds.js";
import { type Commands, runCommandScript } from "./command-script.js";
import { homeOf } from "./homes.js";
import { Transcript } from "./transcript.js";

const postgres = usePostgres();

/** One parser adds these to every command, so one use of each is enough. */
const SHARED_FLAGS = "--help --json --home --store --local --agent --workspace --session --subject".split(" ");

async function commandsOf(build: Build): Promise<Commands> {
  const { stdout } = await homeOf(build).run(["completion", "bash"]);
  const cases = [...stdout.matchAll(/"fleetmem (.+)"\) next="(.*)" flags="(.*)"/g)];
  const wordsOf = (text: string) => text.split(" ").filter(Boolean);
  // A group such as `link` has no --json, and `setup cursor` is `setup` with an argument.
  const isCommand = ([, name, , flags]: string[]) => flags.includes("--json") && !/^(setup|completion) /.test(name);
  return new Map(
    cases.filter(isCommand).map(([, name, next, flags]) => [name, { flags: wordsOf(flags), next: wordsOf(next) }]),
  );
}

function namesIn(commands: Commands, isWanted = (_flag: string) => true): string[] {
  return [...commands].flatMap(([name, { flags }]) => [
    name,
    ...flags.filter(isWanted).map((flag) => `${name} ${flag}`),
  ]);
}

describe.each(RELEASES)("the commands of $name", (release) => {
  test("are all offered, with all their flags", async () => {
    const offered = namesIn(await commandsOf(CURRENT));
    const released = namesIn(await commandsOf(release));
    expect(released).toContain("state write --base");
    expect(released.filter((name) => !offered.includes(name))).toEqual([]);
  });

  test("each takes every flag, and answers with the same exit code and fields", async () => {
    const commands = await commandsOf(release);
    const [before, after] = await Promise.all(
      [release, CURRENT].map(async (build) => {
        const transcript = new Transcript();
        await runCommandScript(build, commands, transcript, await postgres.createDatabase());
        return transcript;
      }),
    );
    before.expectToUse(namesIn(commands, (flag) => !SHARED_FLAGS.includes(flag)));
    expect(SHARED_FLAGS.filter((flag) => ![...before.used].some((name) => name.endsWith(` ${flag}`)))).toEqual([]);
    before.expectKeptBy(after);
  });
});
