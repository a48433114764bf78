import { once } from "node:events";
import { existsSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { expect, test } from "vitest";
import { testEmbedder } from "../support/embedder.js";
import { scrape } from "../support/metrics.js";
import { testHome } from "../support/processes.js";

const MEMORIES = "/v1/workspaces/ops/memories";
const memory = (text: string) => ({ text, subject: "staging", session: "run-1" });
const linesOf = (stderr: string) => stderr.split(/(?<=\n)/).map((line) => JSON.parse(line));

function sender(api: string, token: string) {
  return async (method: string, path: string, body?: unknown) => {
    const sent = typeof body === "string" ? body : JSON.stringify(body);
    const response = await fetch(api + path, { method, body: sent, headers: { authorization: `Bearer ${token}` } });
    await response.text();
    return response.status;
  };
}

test("/metrics follows an outage, and counts the failures of other processes across a restart", async () => {
  const [hub, edge] = [testHome(), testHome()];
  const hubServed = await hub.serve();
  await edge.join(hub, "edge");
  await edge.json("remember", "Private.", "--workspace", "personal");
  const served = await edge.serve("--quorum-writes", "2", "--quorum-peers", hubServed.listen);
  const { token } = await edge.json("token", "create", "--workspace", "ops");
  const send = sender(served.api, token);
  expect(await send("POST", MEMORIES, memory("Deploys need the VPN."))).toBe(201);
  expect(await send("POST", "/v1/workspaces/ops/recall", { query: "vpn", fresh: true })).toBe(200);
  await expect.poll(async () => (await scrape(served.api, token)).value("fleetmem_link_lag_seconds")).toBeLessThan(60);

  const up = await scrape(served.api, token);
  expect(up.value("fleetmem_link_up")).toBe(1);
  expect(up.value("fleetmem_memories", '"ops"')).toBe(1);
  expect(up.value("fleetmem_call_duration_seconds_count", '"remember"')).toBe(1);
  expect(up.value("fleetmem_guard_verdicts_total", "PEER_AVAILABLE")).toBe(1);
  expect(up.value("fleetmem_quorum_failures_total")).toBe(0);
  expect(up.text).not.toContain("personal");
  expect((await scrape(served.api, "wrong")).status).toBe(401);

  await hubServed.stop();
  expect(await send("POST", MEMORIES, memory("Unconfirmed, by the server."))).toBe(503);
  expect((await edge.error("remember", "Unconfirmed, by a command.")).code).toBe("quorum_not_met");
  await edge.json("config", "set", "quorum.writes", "1");
  await edge.json("policy", "set", "defer");
  expect((await edge.error("recall", "vpn", "--fresh")).code).toBe("decision_deferred");
  const down = await scrape(served.api, token);
  expect(down.value("fleetmem_link_up")).toBe(0);
  expect(down.value("fleetmem_link_pending_frames")).toBe(2);
  expect(down.value("fleetmem_call_failures_total", "quorum_not_met")).toBe(1);
  await expect.poll(() => served.output.stderr).toMatch(/"code":"peer_unreachable","msg":"link down"/);

  await served.stop();
  const again = await scrape((await edge.serve()).api, token);
  expect(again.value("fleetmem_quorum_failures_total")).toBe(2);
  expect(again.value("fleetmem_guard_verdicts_total", "DEFER_DECISION")).toBe(1);
});

test("the log is JSON, and at its most verbose holds no text, query, path or secret", async () => {
  const [home, embedder] = [testHome(), await testEmbedder()];
  await home.json("embeddings", "on", "--url", embedder.url);
  embedder.answer = ({ input }) => ({ status: 500, body: { error: { message: `Cannot embed ${input}` } } });
  const served = await home.serve("--log-level", "debug");
  const { token } = await home.json("token", "create");
  const send = sender(served.api, token);
  const statuses = [
    await send("POST", MEMORIES, { ...memory("zebra text"), subject: "zebra", tags: ["zebra"] }),
    await send("POST", MEMORIES, memory(`zebra ghp_${"zebrA9".repeat(6)}`)),
    await send("POST", MEMORIES, "{zebra"),
    await send("POST", "/v1/workspaces/ops/recall", { query: "zebra" }),
    await send("GET", `${MEMORIES}?about=zebra`),
    await send("PUT", "/v1/workspaces/ops/documents/zebra.md", { text: "zebra", session: "run-1" }),
    await send("GET", "/zebra"),
    await sender(served.api, "zebra-token")("GET", "/v1/status"),
  ];
  // An unforeseen error, whose message quotes the memory.
  const db = new Sqlite(join(home.dir, "fleetmem.db"));
  db.exec("CREATE TRIGGER fault BEFORE INSERT ON bodies BEGIN SELECT RAISE(ABORT, 'zebra again'); END").close();
  statuses.push(await send("POST", MEMORIES, memory("zebra again")));
  expect(statuses).toEqual([201, 400, 400, 200, 200, 201, 404, 401, 500]);

  const { stderr } = await served.stop();
  const requests = linesOf(stderr).filter(({ msg }) => msg === "request");
  expect(requests.map(({ status }) => status)).toEqual(statuses);
  expect(requests.at(-1)).toMatchObject({ level: "error", operation: "remember", agent: "builder", code: "internal" });
  expect(requests.at(-1).stack.length).toBeGreaterThan(0);
  expect(stderr).not.toMatch(/zebra/i);
  expect(stderr).not.toContain(token);
  expect(await home.error("serve", "--log-level", "loud")).toMatchObject({ code: "invalid_input" });
});

test("on a signal, serve finishes the request under way, ends its streams and closes the database", async () => {
  const home = testHome();
  const served = await home.serve();
  const authorization = `Bearer ${(await home.json("token", "create")).token}`;
  const stream = await fetch(`${served.api}/v1/workspaces/ops/events`, { headers: { authorization } });
  const slow = request(served.api + MEMORIES, { method: "POST", headers: { authorization, expect: "100-continue" } });
  await once(slow, "continue");

  served.child.kill("SIGTERM");
  await expect.poll(() => served.output.stderr).toContain('"stopping"');
  const [response] = await once(slow.end(JSON.stringify(memory("Sent while it stopped."))), "response");
  expect(response.resume().statusCode).toBe(201);
  await stream.text();
  const { code, stderr } = await served.exited;
  expect([code, linesOf(stderr).map(({ msg }) => msg)]).toEqual([0, ["serving", "stopping", "stopped"]]);
  expect(existsSync(join(home.dir, "fleetmem.db-wal"))).toBe(false);
  expect((await home.json("list")).total).toBe(1);
});
