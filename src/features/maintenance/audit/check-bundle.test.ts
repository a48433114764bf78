import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { as, joined, listen, tempDir, testNode } from "../../../../test/support/nodes.js";
import { LIMITS } from "../../../limits.js";
import { NodeKey } from "../../../log/keys.js";
import { encodeLine, sealedMessage } from "./bundle-format.js";
import { checkBundle } from "./check-bundle.js";
import { Problems } from "./problems.js";

async function bundleOfFleet() {
  const hub = testNode();
  await listen(hub);
  const edge = await joined(hub, "edge");
  const { id } = await as(edge).remember({ text: "The code word is quokkafloss." });
  await as(hub).forget({ id });
  const file = join(tempDir(), "audit.jsonl");
  await as(hub).audit({ bundle: file });
  const bytes = readFileSync(file);
  return {
    key: hub.parts.key,
    bytes,
    lines: bytes
      .toString()
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line)),
  };
}

async function verdictOn(...chunks) {
  const problems = new Problems();
  const origin = await checkBundle(chunks, problems);
  return { ...problems.verdict(), origin };
}

/** What a node that holds `key` could publish. */
function sealed(key, lines) {
  const text = lines
    .filter((line) => line.type !== "seal")
    .map(encodeLine)
    .join("");
  const signature = key.sign(sealedMessage(createHash("sha256").update(text).digest())).toString("hex");
  return Buffer.from(text + encodeLine({ type: "seal", signature }));
}

test("a bundle of format 1 checks for ever", async () => {
  const bytes = readFileSync(new URL("../../../../test/vectors/bundle-1.jsonl", import.meta.url));
  expect(await verdictOn(bytes)).toMatchObject({ ok: true, origin: { frames: 4 } });
});

test("it checks however its bytes are split, and holds no text", async () => {
  const { bytes, lines } = await bundleOfFleet();
  const decoded = lines
    .flatMap((line) => [line.bytes ?? "", ...(line.bodies ?? [])])
    .map((part) => Buffer.from(part, "base64"));
  expect(Buffer.concat([bytes, ...decoded]).includes("quokkafloss")).toBe(false);
  const property = fc.asyncProperty(fc.array(fc.nat(bytes.length)), async (cuts) => {
    const ends = [0, ...cuts.sort((a, b) => a - b), bytes.length];
    expect(await verdictOn(...ends.slice(1).map((end, n) => bytes.subarray(ends[n], end)))).toMatchObject({ ok: true });
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

test("any change to its bytes is a problem, and never a crash", async () => {
  const { bytes } = await bundleOfFleet();
  const place = fc.nat(bytes.length).map((at) => (at * 7919) % (bytes.length + 1));
  const edit = fc.tuple(place, fc.oneof(fc.nat(2), fc.nat(bytes.length)), fc.uint8Array({ maxLength: 2 }));
  const property = fc.asyncProperty(edit, async ([at, removed, added]) => {
    const changed = Buffer.concat([bytes.subarray(0, at), added, bytes.subarray(at + removed)]);
    expect((await verdictOn(changed)).ok).toBe(changed.equals(bytes));
  });
  await fc.assert(property, { seed: 2, numRuns: 1000 });
});

test("well-sealed nonsense is never a crash", async () => {
  const { key, lines } = await bundleOfFleet();
  const base64 = fc.uint8Array({ maxLength: 200 }).map((bytes) => Buffer.from(bytes).toString("base64"));
  const field = fc.constantFrom(
    "type",
    "bytes",
    "bodies",
    "workspace",
    "position",
    "chain",
    "publicKey",
    "fleet",
    "format",
  );
  const value = fc.oneof(fc.jsonValue(), base64, fc.array(base64), fc.constantFrom("ff".repeat(32), "log", "head"));
  const property = fc.asyncProperty(fc.nat(lines.length - 2), field, value, async (index, name, given) => {
    const verdict = await verdictOn(sealed(key, lines.with(index, { ...lines[index], [name]: given })));
    const isRead = name in lines[index] && JSON.stringify(lines[index][name]) !== JSON.stringify(given);
    if (isRead) expect(verdict.ok).toBe(false);
  });
  await fc.assert(property, { seed: 3, numRuns: 500 });
});

test("the node that seals a bundle cannot alter another's frames, or drop a grant", async () => {
  const { key, lines } = await bundleOfFleet();
  const messagesOn = async (changed, by = key) =>
    (await verdictOn(sealed(by, changed))).problems.map(({ message }) => message).join();
  const index = lines.findIndex((line) => line.type === "frame" && !line.bodies);
  const renamed = Buffer.from(
    Buffer.from(lines[index].bytes, "base64").toString("latin1").replace("builder", "someone"),
    "latin1",
  );
  expect(await messagesOn(lines)).toBe("");
  expect(await messagesOn(lines.with(index, { type: "frame", bytes: renamed.toString("base64") }))).toMatch(
    "fails its signature",
  );
  expect(await messagesOn(lines.filter((line) => !line.bodies))).toMatch("no grant covers");

  const stranger = NodeKey.fromSeed(Buffer.alloc(32, 9));
  const claimed = lines.with(0, { ...lines[0], publicKey: stranger.publicKey.toString("hex") });
  expect(await messagesOn(claimed, stranger)).toMatch("not in its fleet's roster");
});

test("a line without end is refused once it passes the limit", async () => {
  let read = 0;
  const endless = function* () {
    for (const chunk = Buffer.alloc(1 << 20, "["); ; read += chunk.length) yield chunk;
  };
  const problems = new Problems();
  await checkBundle(endless(), problems);
  expect(problems.verdict().problems).toMatchObject([{ message: "Line 1 of the bundle is too long." }]);
  expect(read).toBeLessThanOrEqual(LIMITS.bundleLineBytes);
});
