import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { run } from "../support/processes.js";

test("bash completes commands, their subcommands, their own options and setup's clients", async () => {
  const { stdout: script } = await run(["completion", "bash"]);
  const complete = (line) => {
    const ask = 'COMP_WORDS=(fleetmem "$@"); COMP_CWORD=$#; _fleetmem; echo "$' + '{COMPREPLY[*]}"';
    return execFileSync("bash", ["-s", "--", ...line.split(" ")], {
      input: `${script}\n${ask}`,
      encoding: "utf8",
    }).trim();
  };
  expect(complete("remem")).toBe("remember");
  expect(complete("--home x state re")).toBe("read resolve");
  expect(complete("remember text --pi")).toBe("--pin");
  expect(complete("setup claude")).toBe("claude-code claude-desktop");
  expect(complete("setup cursor --gl")).toBe("--global");
  expect(complete("import ")).toBe("");
});
