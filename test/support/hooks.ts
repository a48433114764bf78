import { execFileSync } from "node:child_process";
import { realpathSync } from "node:fs";
import { join } from "node:path";
import { tempDir, testHome } from "./processes.js";

/** A repository called shop, and a client's hooks run there as it would run them. */
export function hookedProject(home = testHome({ FLEETMEM_WORKSPACE: "shop" })) {
  const cwd = join(realpathSync(tempDir()), "shop");
  const git = (...args) => execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args]);
  git("init", "-q", "-b", "refunds", cwd);
  const hook = (moment, input, { client = "claude-code", flags = [], env = {} } = {}) =>
    home.run(["hook", moment, "--client", client, "--workspace", "auto", ...flags], {
      input: typeof input === "string" ? input : JSON.stringify({ session_id: "window-1", cwd, ...input }),
      env,
      cwd,
    });
  const context = async (...args: Parameters<typeof hook>) =>
    JSON.parse((await hook(...args)).stdout || "null")?.hookSpecificOutput.additionalContext;
  const turn = async (prompt, answer, input = {}) => {
    await hook("prompt", { prompt, ...input });
    return hook("stop", { last_assistant_message: answer, ...input });
  };
  const episodes = async () =>
    (await home.json("list", "--workspace", "personal", "--kind", "episode")).results.map(({ text }) => text);
  return { home, cwd, git: (...args) => git("-C", cwd, ...args), hook, context, turn, episodes };
}
