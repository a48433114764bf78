import { spawnSync } from "node:child_process";
import { appendFileSync, cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { expect, test } from "vitest";
import { tempDir, testHome } from "../../support/processes.js";

const COPIED = "src scripts test/support package.json tsconfig.json tsconfig.types.json vitest.config.ts".split(" ");

/** Does what the first line of each TypeScript block says. Returns the files that it touched. */
function followThePage(copy) {
  const blocks = readFileSync("CONTRIBUTING.md", "utf8").matchAll(/```ts\n\/\/ (.*?)(src\/\S+)\n([\s\S]*?)```/g);
  return [...blocks].map(([, where, path, code]) => {
    const file = join(copy, path);
    const after = /^After "(.*)" in $/.exec(where)?.[1];
    mkdirSync(dirname(file), { recursive: true });
    if (after) writeFileSync(file, readFileSync(file, "utf8").replace(`${after}\n`, `${after}\n${code}`));
    else appendFileSync(file, code);
    return path;
  });
}

function runIn(copy, ...args) {
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd: copy, encoding: "utf8" });
  expect(status, `${args.join(" ")}\n${stdout}${stderr}`).toBe(0);
  return stdout;
}

const PROGRAM = `import { type Memory, open } from "./dist/types/index.js";
const agent = (await open()).as({ agent: "a" });
export const saved: { id: string; copies: number } = await agent.bookmark({ url: "https://sqlite.org", title: "SQLite" });
export const kinds: Memory["kind"][] = ["memory", "document", "decision", "bookmark"];
// @ts-expect-error It has no title.
await agent.bookmark({ url: "https://sqlite.org" });
// @ts-expect-error Proposals are not listed.
await agent.list({ kind: "proposal" });
`;

test("a new kind with one operation takes one folder, one line in the registry and its command", async () => {
  const copy = tempDir();
  for (const path of COPIED) cpSync(path, join(copy, path), { recursive: true });
  symlinkSync(resolve("node_modules"), join(copy, "node_modules"));
  const elsewhere = followThePage(copy).filter((path) => !path.startsWith("src/features/bookmarks/"));
  expect(elsewhere).toEqual(["src/registry.ts", "src/cli/commands/bookmark.ts", "src/cli/table.ts"]);

  const tsc = "node_modules/typescript/bin/tsc";
  runIn(copy, tsc, "--noEmit");
  runIn(copy, "scripts/check-imports.mjs");
  runIn(copy, "scripts/build.mjs");
  runIn(copy, "node_modules/vitest/vitest.mjs", "run", "src/features/bookmarks");
  writeFileSync(join(copy, "program.ts"), PROGRAM);
  const strictly = "--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --types node".split(" ");
  runIn(copy, tsc, ...strictly, "program.ts");

  // The hub is this checkout's own build, which does not know the kind.
  const hub = testHome();
  await hub.serve();
  const [laptop, desktop] = [1, 2].map(() => testHome({}, tempDir(), join(copy, "dist/cli.cjs")));
  await laptop.join(hub, "laptop");
  await desktop.join(hub, "desktop");

  const typed = await laptop.json("bookmark", "https://sqlite.org/wal.html", "The write-ahead log");

  const script = `const memory = await (await import("./dist/index.js")).open({ home: process.argv[1] });
    const agent = memory.as({ agent: "builder", workspace: "ops", session: "run-1" });
    console.log((await agent.bookmark({ url: "https://sqlite.org/fts5.html", title: "Full-text search" })).id);
    await memory.close();`;
  const called = runIn(copy, "--input-type=module", "--eval", script, laptop.dir).trim();

  const { api } = await laptop.serve();
  const { token } = await laptop.json("token", "create", "--agent", "builder");
  const response = await fetch(`${api}/v1/workspaces/ops/bookmarks`, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: JSON.stringify({ url: "https://sqlite.org/vfs.html", title: "Virtual file systems" }),
  });
  expect(response.status).toBe(201);
  const posted = await response.json();
  expect((await (await fetch(`${api}/openapi.json`)).json()).paths).toHaveProperty([
    "/v1/workspaces/{workspace}/bookmarks",
  ]);

  await laptop.json("sync");
  const { results } = await desktop.json("list", "--kind", "bookmark", "--fresh");
  expect(results.map(({ id }) => id).sort()).toEqual([typed.id, called, posted.id].sort());
  expect(await desktop.digest("ops")).toBe(await laptop.digest("ops"));
  expect((await hub.json("list")).freshness.unread).toBe(3);

  expect(await desktop.json("get", typed.id)).toMatchObject({ kind: "bookmark", text: "The write-ahead log" });
  expect((await desktop.json("history", typed.id)).versions).toMatchObject([{ text: "The write-ahead log" }]);
  expect((await desktop.json("audit")).entries).toContainEqual(
    expect.objectContaining({ kind: "bookmark", about: "https://sqlite.org/wal.html" }),
  );
  await desktop.json("rebuild");
  await desktop.json("verify");
  expect((await desktop.json("recall", "write-ahead")).results[0].id).toBe(typed.id);
}, 1_200_000);
