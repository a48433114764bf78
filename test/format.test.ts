import { expect, test } from "vitest";
import { episodeOf } from "../src/features/episodes/episode.js";
import { hashBody } from "../src/log/body.js";
import { sha256Hex } from "../src/log/bytes.js";
import { decodeFrame, isWellSigned, signFrame } from "../src/log/frame.js";
import { derivedRecordId, hashKey } from "../src/log/ids.js";
import { NodeKey } from "../src/log/keys.js";
import { MIGRATIONS as POSTGRES_MIGRATIONS } from "../src/log/postgres/schema.js";
import { foldName } from "../src/names.js";
import { MIGRATIONS as SQLITE_MIGRATIONS } from "../src/store/schema.js";
import { seal } from "../src/sync/protocol/envelope.js";
import { as, digests, testNode } from "./support/nodes.js";
import episodeVector from "./vectors/episode-1.json";
import vectors from "./vectors/format-1.json";
import pinnedMigrations from "./vectors/migrations.json";

// The vectors were computed from docs/formats.md by a separate program. They are permanent: a failure here means that
// the code has broken the format, never that the vectors need updating.

const bytes = (hex) => Buffer.from(hex, "hex");
const key = NodeKey.fromSeed(bytes(vectors.seed));

test.each([
  ["sqlite", SQLITE_MIGRATIONS],
  ["postgres", POSTGRES_MIGRATIONS],
])("no migration of %s has been edited, and each new one is pinned", (store, migrations) => {
  expect(migrations.map((text) => sha256Hex(text))).toEqual(pinnedMigrations[store]);
});

test("a seed gives its public key and fingerprint", () => {
  expect([key.publicKey.toString("hex"), key.fingerprint]).toEqual([vectors.publicKey, vectors.fingerprint]);
});

test.each(vectors.names)("the name $typed folds", ({ typed, folded }) => {
  expect(foldName(typed)).toBe(folded);
});

test.each(vectors.recordIds)("a record id derives from $fields", ({ kind, workspace, fields, id }) => {
  expect(derivedRecordId(kind, workspace, ...fields)).toBe(id);
});

test("an episode has its text and id", () => {
  const { author, subject, turn, text, id } = episodeVector;
  expect(episodeOf(author, subject, turn)).toMatchObject({ id, memory: { text, episode: true } });
});

test("a key hashes", () => {
  const { workspace, agent, scope, key: typed, hash } = vectors.keyHash;
  expect(hashKey(workspace, agent, scope, typed)).toBe(hash);
});

test.each(vectors.frames)("frame $id is written and read byte for byte", ({ header, bodies, id, bytes: hex }) => {
  expect(signFrame(key, vectors.workspace, header).bytes.toString("hex")).toBe(hex);
  const frame = decodeFrame(bytes(hex));
  expect(frame).toMatchObject({ id, header, workspace: vectors.workspace, signer: vectors.fingerprint });
  expect(isWellSigned(frame)).toBe(true);
  expect(bodies.map((body) => (body ? hashBody(bytes(body)) : ""))).toEqual(
    header.changes.map((change) => change.bodyHash),
  );
});

test("the frames fold to the same records, chain and digest", async () => {
  const node = testNode();
  const parcels = vectors.frames.map((item) => ({
    frame: decodeFrame(bytes(item.bytes)),
    bodies: item.bodies.map((body) => body && bytes(body)),
  }));
  await node.parts.log.append({ workspace: "ops", parcels });

  expect(await node.parts.log.heads()).toMatchObject([{ position: 3, chain: vectors.frames[2].chain }]);
  expect(await digests(node)).toEqual({ ops: vectors.digest });
  expect((await as(node).list()).results).toMatchObject([
    { text: "Staging needs the VPN.", tags: ["net"], pinned: true },
  ]);
  expect((await as(node).list({ kind: "document" })).results).toMatchObject([{ text: "# Now\n- ship" }]);
});

test("a request to a peer is sealed byte for byte", () => {
  const { to, answers, challenge, body, bytes: hex } = vectors.request;
  expect(seal("request", key, to, { answers, challenge, body: bytes(body) }).toString("hex")).toBe(hex);
});
