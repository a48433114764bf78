import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tempDir } from "../../test/support/nodes.js";
import { resolveWorkspace, workspaceOfRemote } from "./auto-workspace.js";

test.each([
  "git@example.com:acme/widgets.git",
  "https://example.com/acme/widgets",
  "https://name:token@example.com/acme/widgets.git/",
  "ssh://git@example.com:2222/acme/widgets.git",
])("%s is acme-widgets", (url) => {
  expect(workspaceOfRemote(url)).toBe("acme-widgets");
});

test("a repository, its worktree and its clone share a workspace", () => {
  const dir = tempDir();
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], {
      cwd: dir,
      stdio: "ignore",
    });
  git("init", "widgets");
  git("-C", "widgets", "commit", "--allow-empty", "-m", "start");
  git("-C", "widgets", "worktree", "add", "../branch");
  git("clone", "widgets", "copy");
  expect(["widgets", "branch", "copy"].map((name) => resolveWorkspace("auto", join(dir, name)))).toEqual([
    "widgets",
    "widgets",
    "widgets",
  ]);
  expect(() => resolveWorkspace("auto", dir)).toThrow(expect.objectContaining({ code: "identity_required" }));
});
