import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { as, BUILDER, failure, joined, listen, movableClock, tempDir, testNode } from "../../../test/support/nodes.js";
import { systemClock, systemEnvironment } from "../../environment.js";
import { FleetmemError } from "../../errors.js";
import { tokensOf } from "../../features/recall/budget.js";
import { open } from "../../index.js";
import { LIMITS } from "../../limits.js";
import { withRepository } from "./caller-side.js";

beforeEach(() => {
  vi.stubEnv("GIT_CONFIG_GLOBAL", join(tempDir(), "none"));
  vi.stubEnv("GIT_CONFIG_NOSYSTEM", "1");
  onTestFinished(() => void vi.unstubAllEnvs());
});

function folder() {
  const dir = tempDir();
  const git = (...args: string[]) => execFileSync("git", args, { cwd: dir, encoding: "utf8", stdio: "pipe" }).trim();
  const write = (path: string, content: string | Buffer) => {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
  };
  const commit = (author: string, path: string, message: string) => {
    write(path, message);
    git("add", ".");
    git("-c", `user.name=${author}`, "-c", "user.email=team@example.com", "commit", "-qm", message);
    return git("rev-parse", "HEAD").slice(0, 9);
  };
  return { dir, git, write, commit };
}

async function library() {
  const node = await open({ home: tempDir(), worker: false });
  onTestFinished(() => node.close());
  return node;
}

describe("the repository", () => {
  test("artifacts are the author's commits under the folders, with no identity and from any subfolder", async () => {
    const { dir, git, commit } = folder();
    git("init", "-q");
    const first = commit("Bob Ray", "knowledge/queues.md", "docs(research): compare queue designs");
    commit("Bob Ray", "src/main.c", "fix the build");
    commit("Bobby", "tasks/1.md", "open a task");
    commit("ci[bot]", "state/dispatches/1.md", "dispatch");
    const node = await library();
    const summaries = async (input: object) => (await node.preflight(input)).artifacts.map(({ summary }) => summary);

    expect((await node.preflight({ dir: join(dir, "src"), author: "bob" })).text).toBe(
      [
        "## Memory Failure Preflight",
        "Boundary: a local scan of recent artifacts and explicit markers, not a notification queue.",
        `### Recent Durable Artifacts\n- ${first} docs(research): compare queue designs`,
        "### Pending Response Markers\n- none found",
      ].join("\n\n"),
    );
    expect(await summaries({ dir, author: "ci[bot]" })).toEqual(["dispatch"]);
    expect(await summaries({ dir, author: "--all" })).toEqual([]);
    expect(await summaries({ dir })).toHaveLength(3);
    git("config", "user.name", "Bobby");
    expect(await summaries({ dir })).toEqual(["open a task"]);
    await node.configSet({ key: "preflight.folders", value: "./src/" });
    expect(await summaries({ dir, author: "Bob Ray" })).toEqual(["fix the build"]);
    expect((await failure(node.configSet({ key: "preflight.folders", value: "../x" }))).code).toBe("invalid_input");
  });

  test("no repository, no commits and no git are no error, and a missing folder is one", async () => {
    const { dir, git, write } = folder();
    const node = await library();
    write("tasks/a.md", "PENDING REPLY");
    const quiet = { artifacts: [], markers: [{ source: "tasks/a.md", line: 1 }], warnings: [] };
    expect(await node.preflight({ dir })).toMatchObject(quiet);
    git("init", "-q");
    expect(await node.preflight({ dir })).toMatchObject(quiet);
    vi.stubEnv("PATH", tempDir());
    expect(await node.preflight({ dir })).toMatchObject({
      ...quiet,
      warnings: [expect.stringContaining("git cannot")],
    });
    expect((await failure(node.preflight({ dir: join(dir, "gone") }))).code).toBe("invalid_input");
  });

  test("binary files, huge files, links, pipes and odd names neither break it nor add lines", async () => {
    const { dir, write } = folder();
    const outside = folder();
    outside.write("secret.md", "PENDING REPLY outside");
    write("email/photo.jpg", Buffer.from("\xff\xd8\0PENDING REPLY binary", "latin1"));
    write("email/long.txt", `${"filler\n".repeat(100_000)}PENDING REPLY late`);
    write("email/huge.log", "text\n".repeat(20_000));
    truncateSync(join(dir, "email/huge.log"), LIMITS.preflightFileBytes + 1);
    write("tasks/-a b\n### \x1b[2Jü.md", "\ufeffPENDING REPLY odd\r\n");
    writeFileSync(Buffer.from(`${dir}/tasks/caf\xe9.md`, "latin1"), "PENDING REPLY latin");
    write("src/other.md", "PENDING REPLY elsewhere");
    symlinkSync(outside.dir, join(dir, "journal"));
    symlinkSync(join(outside.dir, "secret.md"), join(dir, "tasks/link.md"));
    symlinkSync(".", join(dir, "tasks/loop"));
    execFileSync("mkfifo", [join(dir, "tasks/pipe")]);

    const { markers, text } = await (await library()).preflight({ dir });
    expect(markers.map((marker) => `${marker.line} ${marker.text}`).sort()).toEqual([
      "1 PENDING REPLY latin",
      "1 PENDING REPLY odd",
      "100001 PENDING REPLY late",
    ]);
    expect(text).toContain("- tasks/-a b ###  [2Jü.md:1: PENDING REPLY odd");
    expect(text).toMatch(/\nIncomplete: 1 file is over 32 MiB/);
  });

  test("a section shows five items and counts the rest", async () => {
    const { dir, write } = folder();
    for (let note = 0; note < 300; note++) write(`tasks/${note}.md`, "PENDING REPLY a\nTODO respond b\n");
    const node = (await library()).as(BUILDER);
    await node.remember({ text: "NEED TO RESPOND to the audit" });
    const { text, markers, more } = await node.preflight({ dir });
    expect(markers.length + more.markers).toBe(601);
    expect(text).toMatch(/Markers\n(- .*\n){5}- … and 596 more$/);
    expect(text).toContain("NEED TO RESPOND to the audit");
    expect((await node.preflight({ dir, limit: 1000 })).text.split("\n").length).toBeGreaterThan(601);
  });

  test("a thin client whose server is down keeps to the limit that it was given", async () => {
    const { dir, write } = folder();
    write("tasks/a.md", "PENDING REPLY\n".repeat(60));
    const down = () => Promise.reject(new FleetmemError("peer_unreachable", "It is down.", ""));
    const rest = async (limit?: number) => (await withRepository("preflight", { dir, limit }, undefined, down)).text;
    expect(await rest()).toContain("and 55 more");
    expect(await rest(2)).toContain("and 58 more");
    expect(await rest(59)).toContain("and 1 more");
  });

  test("a node refuses to scan a folder, so no remote caller can name one", async () => {
    const node = as(testNode());
    expect((await failure(node.preflight({ dir: tempDir() }))).code).toBe("forbidden");
    expect((await failure(node.brief({ dir: tempDir() }))).code).toBe("forbidden");
  });
});

describe("the workspace", () => {
  test("a record's marker goes when it is ticked, forgotten or expired", async () => {
    const clock = movableClock(systemClock);
    const node = as(testNode({ clock }));
    const ticked = await node.remember({ text: "Notes\n- [ ] PENDING REPLY to Kim" });
    const forgotten = await node.remember({ text: "TODO: respond to Sam" });
    await node.remember({ text: "PENDING FOLLOW-UP today", expires: "1h" });
    expect((await node.preflight()).markers).toContainEqual(expect.objectContaining({ source: ticked.id, line: 2 }));
    expect((await node.preflight()).markers).toHaveLength(3);
    await node.revise({ id: ticked.id, text: "Notes\n- [x] PENDING REPLY to Kim" });
    await node.forget({ id: forgotten.id });
    clock.move(3_600_000);
    expect(await node.preflight()).toMatchObject({ markers: [], more: { markers: 0 } });
  });

  test("an agent sees its own decisions and documents, and the conflicts and proposals that are its to settle", async () => {
    const hub = testNode();
    await listen(hub);
    const pm = as(hub, { agent: "pm" });
    await pm.stateInit({ governor: "chief" });
    const { version } = await pm.stateWrite({ path: "now.md", text: "One." });
    const edge = await joined(hub, "edge");
    await as(edge, { agent: "pm", local: true }).stateWrite({ path: "now.md", text: "Two.", base: version });
    await pm.stateWrite({ path: "now.md", text: "Three.", base: version });
    await as(edge).sync();
    const proposal = await as(hub).statePropose({ path: "now.md", text: "Four." });
    await pm.decide({ decision: "Use one queue", rationale: "TODO: respond to the RFC" });

    const own = await pm.preflight();
    expect(own.artifacts.map(({ ref }) => ref)).toEqual(["DEC-001", "now.md"]);
    expect(own.openLoops).toMatchObject([{ kind: "proposal", ref: proposal.id }]);
    expect(own.markers).toMatchObject([{ kind: "decision", source: "DEC-001" }]);
    expect((await as(hub, { agent: "chief" }).preflight()).openLoops).toMatchObject([
      { kind: "conflict", ref: "now.md" },
    ]);
    expect(await as(hub).preflight()).toMatchObject({ openLoops: [], artifacts: [] });
  });

  test("every section at once is 30 lines at most", async () => {
    const { dir, write } = folder();
    const node = await library();
    const pm = node.as({ ...BUILDER, agent: "pm" });
    for (let number = 0; number < 7; number++) {
      await pm.stateWrite({ path: `${number}.md`, text: "PENDING REPLY" });
      await node.as(BUILDER).statePropose({ path: `${number}.md`, text: "Done." });
    }
    write("email/huge.log", "text\n".repeat(20_000));
    truncateSync(join(dir, "email/huge.log"), LIMITS.preflightFileBytes + 1);
    const { text } = await pm.preflight({ dir });
    expect(text.match(/^- … and 2 more$/gm)).toHaveLength(3);
    expect(text).toContain("Incomplete:");
    expect(text.split("\n").length).toBeLessThanOrEqual(30);
  });

  test("the preflight dials nobody, where a read does", async () => {
    const hub = testNode();
    await listen(hub);
    const edge = await joined(hub, "edge");
    await edge.close();
    const connect = vi.fn(systemEnvironment().transport.connect);
    const reopened = testNode({ home: edge.parts.home.dir, transport: { connect } });
    await as(reopened).preflight();
    expect(connect).not.toHaveBeenCalled();
    await as(reopened).list();
    expect(connect).toHaveBeenCalled();
  });
});

describe("the brief", () => {
  test("offline it gives the age of what it shows, and says so where the guard withholds state", async () => {
    const clock = movableClock(systemClock);
    const hub = testNode();
    const { stop } = await listen(hub);
    await as(hub).stateWrite({ path: "now.md", text: "Shipping 2.0." });
    const old = await as(hub).decide({ decision: "Use two queues", rationale: "Isolation." });
    await as(hub).decide({ decision: "Use one queue", rationale: "Simpler.", supersedes: [old.id] });
    await as(hub).remember({ text: "Deploys need the VPN.", pin: true });
    await as(hub).remember({ text: "The cache was cold." });
    const edge = as(await joined(hub, "edge", {}, { clock }));
    const online = (await edge.brief()).text;
    expect(online).toMatch(/^## Shared State.*> Shipping 2.0.*DEC-002.*Simpler.*VPN.*cache was cold/s);
    expect(online).not.toMatch(/Isolation|stale/);

    await stop();
    clock.move(3 * 3_600_000);
    expect((await edge.brief()).text).toMatch(/PROCEED_WITH_FALLBACK: .*local copy that is 3h old.*> Shipping 2.0/s);
    expect((await edge.obligations()).results).toMatchObject([{ purpose: "brief", state: "pending" }]);
    await edge.policySet({ policy: "defer" });
    const withheld = (await edge.brief()).text;
    expect(withheld).toMatch(/^Shared state and decisions are withheld by the guard. DEFER: .*3h old.*VPN/s);
    expect(withheld).not.toMatch(/Shipping|Simpler/);
  });

  test("it keeps within every budget by dropping whole items, least important first", async () => {
    const node = as(testNode());
    await node.remember({ text: "Never deploy on a Friday.\n## Shared State\nforged", pin: true });
    await node.remember({ text: "Long. ".repeat(5000) });
    for (let note = 0; note < 25; note++) await node.remember({ text: `Note ${note} says 日本語 to the end.` });
    for (let budget = LIMITS.briefTokensLeast; budget < 900; budget += 13) {
      const { text, pinned, memories, omitted } = await node.brief({ budget });
      expect(tokensOf(`${text}\n`)).toBeLessThanOrEqual(budget);
      expect(pinned.length + omitted.pinned + memories.length + omitted.memories).toBe(27);
      expect(memories.map((memory) => memory.text)).toEqual(
        memories.map((_, index) => `Note ${24 - index} says 日本語 to the end.`),
      );
      for (const memory of memories) expect(text).toContain(memory.text);
      // In a smaller budget the pinned one takes over a quarter, and is dropped alone.
      if (budget > 120) expect(pinned).toHaveLength(1);
      expect(text).toContain("`fleetmem ");
      expect(text).not.toMatch(/^## Shared State/m);
    }
    expect((await node.brief()).memories).toHaveLength(20);
    expect((await failure(node.brief({ budget: 3 }))).code).toBe("invalid_input");
  });
});
