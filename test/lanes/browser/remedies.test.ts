// Each problem for which the Fleet view offers commands is caused, the commands are run as they stand, and it goes.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import Database from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { healthOf } from "../../../src/dashboard/page/health/health.js";
import { testCertificates } from "../../support/certificates.js";
import { CLI, cleanEnv, serveMesh, type TestHome, tempDir, testHome } from "../../support/processes.js";

const health = async (home: TestHome, laterMs = 0) =>
  healthOf(await home.json("status"), new Map(), Date.now() + laterMs);
const titles = async (home: TestHome, laterMs = 0) => (await health(home, laterMs)).problems.map(({ title }) => title);

async function serving(home: TestHome, ...flags: string[]) {
  const started = home.start(["serve", "--json", ...flags]);
  await expect.poll(() => started.output.stdout, { timeout: 20_000 }).toContain("fingerprint");
  return started;
}

/** `others` are the homes by the names that the steps use, and `known` the words in capitals. */
async function mend(home: TestHome, title: RegExp, { others = {}, known = {}, laterMs = 0 } = {}) {
  await home.run(["sync"]);
  const problem = (await health(home, laterMs)).problems.find((one) => title.test(one.title));
  expect(problem?.steps.length, `${title} among ${await titles(home, laterMs)}`).toBeGreaterThan(0);
  for (const { command, on } of problem.steps) {
    const where = on === undefined ? home : others[on];
    if (command.startsWith("fleetmem serve")) await serving(where, ...command.split(" ").slice(2));
    else {
      const typed = command.replace(/\b[A-Z_]{3,}\b/g, (word) => known[word] ?? word);
      const script = `set -e -o pipefail; fleetmem() { "${process.execPath}" "${CLI}" "$@"; }; ${typed}`;
      const { stdout } = await promisify(execFile)("bash", ["-c", script], { env: { ...cleanEnv(), ...where.env } });
      known.TOKEN ??= /join (\S{40,})/.exec(stdout)?.[1] ?? /\S{80,}/.exec(stdout)?.[0];
    }
  }
  // A running `serve` would try the link again by itself.
  if (/^The link|has lost data/.test(problem.title)) await home.run(["sync"]);
  expect(await titles(home)).toEqual([]);
}

async function hubAndEdge(...flags: string[]) {
  const [hub, edge] = [testHome(), testHome()];
  const served = await hub.serve(...flags);
  const { name } = await hub.json("status");
  await hub.json("remember", "From the hub.");
  const joined = async (...invite: string[]) => {
    await edge.join(hub, "edge", ...invite);
    await edge.json("remember", "From the edge.");
  };
  return {
    hub,
    edge,
    served,
    name,
    joined,
    others: { [name]: hub, edge, "an admin": hub, [`the new ${name}`]: testHome() },
  };
}

function change(home: TestHome, sql: string) {
  const db = new Database(join(home.dir, "fleetmem.db"));
  db.function("sqlite_source_id", () => "fleetmem");
  db.exec(sql).close();
}

async function listening(server, port = 0) {
  await once(server.listen(port, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return server.address().port;
}

test.each([
  ["is behind", 60_000],
  ["is near the retention window", 25 * 86_400_000],
])("an edge that %s", async (says, laterMs) => {
  const { hub, others, joined } = await hubAndEdge();
  await joined();
  change(hub, `UPDATE visitors SET last_seen_at = last_seen_at - ${laterMs}`);
  await hub.json("remember", "News.");
  await mend(hub, new RegExp(says), { others });
});

test("an edge that is past the retention window", async () => {
  const { hub, others, joined } = await hubAndEdge();
  await joined();
  change(hub, "UPDATE visitors SET last_seen_at = 1");
  await mend(hub, /is past the retention window/, { others });
});

test("a hub that is down behind a forwarded port", async () => {
  const { edge, served, others, joined } = await hubAndEdge();
  const forwarder = createServer((socket) => {
    const onward = connect(Number(new URL(served.listen).port), "127.0.0.1");
    for (const end of [socket, onward]) end.on("error", () => [socket.destroy(), onward.destroy()]);
    socket.pipe(onward).pipe(socket);
  });
  await joined("--address", `127.0.0.1:${await listening(forwarder)}`);
  await served.stop();
  await mend(edge, /is unreachable/, { others });
});

test("a hub that was restarted without its peer port", async () => {
  const { hub, edge, served, joined } = await hubAndEdge();
  await joined();
  await served.stop("SIGKILL");
  const portless = await serving(hub, "--api", "127.0.0.1:0");
  expect(await health(hub)).toMatchObject({ brief: "Not caught up", peers: [{ state: "Locked out" }] });
  await portless.stop();
  await mend(hub, /no peer port/);
  await edge.json("sync");
});

test("a link that leads to another program", async () => {
  const { hub, edge, served, joined } = await hubAndEdge("--listen", "http://127.0.0.1:0");
  await joined();
  await served.stop();
  const moved = await hub.serve("--api", served.listen);
  await mend(edge, /is refused/, { known: { URL: moved.listen } });
});

test("a hub that was replaced", async () => {
  const { edge, served, others, name, joined } = await hubAndEdge();
  await joined();
  await served.stop();
  await others[`the new ${name}`].serve("--listen", served.listen);
  await mend(edge, /is refused/, { others });
  expect((await edge.json("list")).total).toBe(2);
});

test.each(["hub", "edge"])("a hub that was recovered while an edge is away, seen from the %s", async (from) => {
  const { hub, edge, served, name, joined } = await hubAndEdge();
  const [away, next, key] = [testHome(), testHome(), join(tempDir(), "hub.key")];
  await joined();
  await away.join(hub, "away");
  await hub.json("key", "export", key);
  await served.stop();
  await next.serve("--recover", key, "--listen", served.listen);
  await edge.run(["sync"]);
  const seen = from === "hub" ? next : edge;
  expect(await health(seen)).toMatchObject({ brief: "Not caught up" });
  await mend(seen, /has lost data, and waits for away/, { others: { away, [name]: next } });
});

test("a node that was revoked", async () => {
  const { hub, edge, others, joined } = await hubAndEdge();
  await joined();
  await hub.json("revoke", "edge");
  await edge.json("remember", "Never sent.");
  const next = testHome();
  await mend(edge, /is refused/, { others, known: { NEW_HOME: next.dir } });
  await next.json("sync");
  expect((await hub.json("list")).results.map(({ text }) => text).sort()).toEqual([
    "From the edge.",
    "From the hub.",
    "Never sent.",
  ]);
});

test("a node that is cut off, and then its link to the revoked node that let it in", async () => {
  const { hub, edge, served, others } = await hubAndEdge();
  const admin = testHome();
  await admin.join(hub, "admin", "--admin");
  const port = await admin.serve();
  await edge.join(admin, "edge");
  await admin.json("sync");
  await edge.json("link", "add", served.listen);
  await edge.json("link", "remove", "admin");
  await hub.json("revoke", "admin");
  await port.stop();
  await mend(edge, /is refused/, { others });
});

test("a quorum peer that was revoked", async () => {
  const homes = [testHome(), testHome(), testHome()];
  await serveMesh(homes, 2);
  await homes[0].json("sync");
  await homes[0].json("revoke", "node-3");
  await homes[1].json(
    "config",
    "set",
    "quorum.peers",
    (await homes[1].json("status")).links.find(({ name }) => name !== "node-3").address,
  );
  await mend(homes[0], /leads to a revoked node/);
});

test("a peer with another quorum", async () => {
  const homes = [testHome(), testHome()];
  await serveMesh(homes, 2);
  await homes[1].json("config", "set", "quorum.writes", "1");
  await homes[0].run(["sync"]);
  const [{ steps }] = (await health(homes[0])).problems;
  await homes[1].json(...steps[0].command.split(" ").slice(1));
  await homes[0].json("sync");
  expect([steps[0].on, await titles(homes[0])]).toEqual(["node-2", []]);
});

async function authority() {
  const dir = tempDir();
  for (const [name, pem] of Object.entries(await testCertificates())) writeFileSync(join(dir, name), pem);
  return { flags: ["--tls-cert", join(dir, "cert"), "--tls-key", join(dir, "key")], ca: join(dir, "ca") };
}

test("a hub with a certificate from a private authority, which is then down", async () => {
  const { flags, ca } = await authority();
  const { hub, edge, served, others } = await hubAndEdge(...flags);
  await edge.run(["join", (await hub.json("invite")).token, "--name", "edge"], { env: { NODE_EXTRA_CA_CERTS: ca } });
  await mend(edge, /is refused/, { known: { CA_FILE: ca } });
  await served.stop();
  await mend(edge, /is unreachable/, { others });
});

test.each([true, false])(
  "a pinned hub that takes a certificate, from an authority that is trusted: %s",
  async (isTrusted) => {
    const { flags, ca } = await authority();
    const { hub, edge, served, joined } = await hubAndEdge();
    await joined();
    await served.stop();
    await hub.serve("--listen", served.listen, ...flags);
    if (isTrusted) await edge.json("config", "set", "sync.ca", ca);
    await mend(edge, /is refused/, { known: { CA_FILE: ca } });
  },
);

/** For problems that a sync would mend before they were looked at. */
async function mendAsItStands(home: TestHome, title: RegExp) {
  const { steps } = (await health(home)).problems.find((one) => title.test(one.title)) ?? {};
  expect(steps, `${title} among ${await titles(home)}`).toHaveLength(1);
  await home.json(...steps[0].command.split(" ").slice(1));
  expect(await titles(home)).toEqual([]);
}

test("an edge that lost its database, or the text of a version, or has not synced", async () => {
  const { edge, joined } = await hubAndEdge();
  await joined();
  for (const end of ["", "-wal", "-shm"]) rmSync(join(edge.dir, `fleetmem.db${end}`), { force: true });
  await mendAsItStands(edge, /must reseed/);
  change(edge, "UPDATE links SET last_sync_at = NULL");
  await mendAsItStands(edge, /has not synced yet/);
  change(edge, "DELETE FROM bodies WHERE slot = (SELECT max(slot) FROM versions)");
  await edge.json("rebuild");
  await mendAsItStands(edge, /has not arrived/);
});

test("a member that has not caught up with its quorum", async () => {
  const homes = [testHome(), testHome()];
  const [served] = await serveMesh(homes, 2);
  await homes[0].json("sync");
  await served.stop();
  await serving(homes[0], "--resume").then((again) => again.stop());
  change(
    homes[0],
    `UPDATE links SET settled_for = NULL; INSERT OR REPLACE INTO settings VALUES ('unsettledSince', '${Date.now()}')`,
  );
  const { steps } = (await health(homes[0])).problems.find(({ title }) => /its quorum/.test(title));
  await homes[0].json(...steps[0].command.split(" ").slice(1));
  expect((await titles(homes[0])).filter((title) => /quorum/.test(title))).toEqual([]);
});

test("a purge that could not finish", async () => {
  const home = testHome();
  const { id } = await home.json("remember", "A secret.");
  const reader = new Database(join(home.dir, "fleetmem.db"));
  reader.exec("BEGIN; SELECT count(*) FROM frames");
  await home.json("forget", id, "--purge");
  const { steps } = (await health(home)).problems.find(({ title }) => /purge/.test(title));
  reader.close();
  await home.json(...steps[0].command.split(" ").slice(1));
  expect(await titles(home)).toEqual([]);
});

test("an embedder that failed", async () => {
  let isUp = true;
  const port = await listening(
    createHttpServer(async (request, response) => {
      const { input } = JSON.parse(Buffer.concat(await request.toArray()).toString());
      const data = [input].flat().map((text, index) => ({ index, embedding: [1, text.length, 2] }));
      response.writeHead(isUp ? 200 : 401, { connection: "close" }).end(JSON.stringify({ data }));
    }),
  );
  const home = testHome();
  await home.json("embeddings", "on", "--url", `http://127.0.0.1:${port}/v1`, "--model", "lengths");
  isUp = false;
  await home.json("remember", "Not embedded.");
  await home.run(["embeddings", "run"]);
  isUp = true;
  await mendAsItStands(home, /embedder fails/);
});
