import { execFileSync } from "node:child_process";
import { renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { as, tempDir, testNode } from "../../../test/support/nodes.js";
import { resolveWorkspace } from "./auto-workspace.js";
import { workspaceOfRemote } from "./repository.js";

test.each([
  "git@example.com:acme/widgets.git",
  "https://example.com/acme/widgets",
  "https://name:token@example.com/acme/widgets.git/",
  "ssh://git@example.com:2222/acme/widgets.git",
])("%s is acme-widgets", (url) => {
  expect(workspaceOfRemote(url)).toBe("acme-widgets");
});

function machine() {
  const [dir, home] = [tempDir(), tempDir()];
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], {
      cwd: dir,
      stdio: "ignore",
    });
  const init = (path, remote?) => {
    git("init", path);
    git("-C", path, "commit", "--allow-empty", "-m", `Start ${path} ${Math.random()}`);
    if (remote) git("-C", path, "remote", "add", "origin", remote);
  };
  const auto = (path) => resolveWorkspace("auto", join(dir, path), { home });
  return { dir, home, git, init, auto };
}

test("a repository, its worktree and its clone share a workspace", () => {
  const { git, init, auto } = machine();
  init("widgets");
  git("-C", "widgets", "worktree", "add", "../branch");
  git("clone", "widgets", "copy");
  expect(["branch", "copy", "widgets"].map(auto)).toEqual(["widgets", "widgets", "widgets"]);
  expect(() => auto(".")).toThrow(expect.objectContaining({ code: "identity_required" }));
});

test("a project keeps its workspace when it gains a remote, renames it, moves or is cloned again", () => {
  const { dir, git, init, auto } = machine();
  init("pantry");
  expect(auto("pantry")).toBe("pantry");
  git("-C", "pantry", "remote", "add", "origin", "git@example.com:north/pantry.git");
  expect(auto("pantry")).toBe("pantry");
  git("-C", "pantry", "remote", "set-url", "origin", "git@example.com:north/larder.git");
  renameSync(join(dir, "pantry"), join(dir, "larder"));
  expect(auto("larder")).toBe("pantry");
  git("clone", "larder", "again");
  git("-C", "again", "remote", "set-url", "origin", "https://example.com/North/larder");
  expect(auto("again")).toBe("pantry");
});

test("unrelated repositories never share one, and the name stays with the first", () => {
  const { dir, init, auto } = machine();
  for (const path of ["p/site", "q/site"]) init(path);
  init("one", "git@example.com:a-b/c.git");
  init("two", "git@example.com:a/b-c.git");
  init("three", "git@example.org:a-b/c.git");
  const paths = ["p/site", "q/site", "one", "two", "three"];
  const names = paths.map(auto);
  expect([names[0], names[2], new Set(names).size]).toEqual(["site", "a-b-c", 5]);
  expect(paths.map(auto)).toEqual(names);
  rmSync(join(dir, "p/site"), { recursive: true });
  init("p/site");
  expect(names).not.toContain(auto("p/site"));
});

test("projects made from one template stay apart, and a repository can name its own workspace", () => {
  const { git, init, auto } = machine();
  init("template");
  for (const name of ["shop", "blog"]) {
    git("clone", "template", name);
    git("-C", name, "remote", "set-url", "origin", `git@example.com:acme/${name}.git`);
  }
  expect(["shop", "blog"].map(auto)).toEqual(["acme-shop", "acme-blog"]);
  git("-C", "blog", "config", "fleetmem.workspace", "writing");
  expect(auto("blog")).toBe("writing");
});

test("a project and the personal workspace never get one name, and a merge outlasts a change of git's config", async () => {
  const [first, second] = [machine(), machine()];
  for (const { init } of [first, second]) init("personal");
  await as(testNode({ home: first.home })).workspacePersonal();
  expect(first.auto("personal")).toMatch(/^personal-\w{6}$/);
  expect(second.auto("personal")).toBe("personal");
  const node = as(testNode({ home: second.home }));
  expect(await node.workspacePersonal()).toEqual({ name: "personal-2" });

  second.git("-C", "personal", "config", "fleetmem.workspace", "alpha");
  await node.workspaceMerge({ from: second.auto("personal"), into: "beta" });
  second.git("-C", "personal", "config", "branch.main.remote", "origin");
  expect(second.auto("personal")).toBe("beta");
});
