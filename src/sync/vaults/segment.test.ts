import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { inspect } from "node:util";
import fc from "fast-check";
import { expect, test } from "vitest";
import { LIMITS } from "../../limits.js";
import { VaultKey } from "./key.js";
import { decodeSegment, encodeSegment, openSegment, seal } from "./segment.js";

const vector = JSON.parse(readFileSync("test/vectors/segment-1.json", "utf8"));
const bytes = (hex: string) => Buffer.from(hex, "hex");
const key = VaultKey.fromToken(vector.token);
const [id, plain, file] = [vector.segmentId, bytes(vector.plain), bytes(vector.file)];

test("the token, the names and the segment's bytes are pinned", () => {
  expect(VaultKey.generate(() => bytes(vector.key)).token()).toBe(vector.token);
  expect([key.id, key.newSegmentId(() => bytes(vector.salt))]).toEqual([vector.vaultId, id]);
  expect(key.segmentKey(id).toString("hex")).toBe(vector.segmentKey);
  const segment = openSegment(key, id, file);
  const { generation, predecessor, workspaces, writers } = vector;
  expect(segment).toMatchObject({ generation, predecessor, workspaces, writers });
  const entries = segment.entries.map(({ frame, bodies, expired }) => ({
    frame: frame.bytes.toString("hex"),
    bodies: bodies.map((body) => body?.toString("hex") ?? null),
    expired: [...expired],
  }));
  expect(entries).toEqual(vector.entries);
  expect(encodeSegment(segment).toString("hex")).toBe(vector.plain);
  // Versions of zlib may pack the same bytes differently.
  expect(openSegment(key, id, seal(key, id, plain))).toEqual(segment);
});

test("a token survives wrapping and quotes, shows a typing mistake, and is in no printout of its key", () => {
  expect(VaultKey.fromToken(` "${vector.token.slice(0, 20)}\r\n${vector.token.slice(20)}"\n`).id).toBe(key.id);
  for (const typed of [vector.token.slice(0, -2), vector.token.replace("AAEC", "AAEB"), ""])
    expect(() => VaultKey.fromToken(typed)).toThrow(/token/);
  expect(JSON.stringify(key) + inspect(key)).not.toMatch(/Buffer|fmv1/);
});

test("a vault knows its files under the names that copiers give them, and no others", () => {
  const names = [
    `${id}.fmv`,
    `${id} (Laptop's conflicted copy 2026-01-01).fmv`,
    `.syncthing.${id}.fmv.tmp`,
    `${id.toUpperCase()}.FMV`,
  ];
  expect(names.map((name) => key.segmentIdIn(name))).toEqual(names.map(() => id));
  const foreign = [`${VaultKey.generate(randomBytes).newSegmentId(randomBytes)}.fmv`, "notes.txt", `${id}0.fmv`];
  expect(foreign.filter((name) => key.segmentIdIn(name))).toEqual([]);
});

test("no file opens that is cut short, has a changed bit, or bears another segment's name", () => {
  for (let at = 0; at < file.length; at++) {
    const flipped = Buffer.from(file);
    flipped[at] ^= 1 << (at % 8);
    expect(openSegment(key, id, flipped)).toMatch(/damaged|newer/);
    expect(openSegment(key, id, file.subarray(0, at))).toBe("damaged");
  }
  expect(openSegment(key, key.newSegmentId(randomBytes), file)).toBe("damaged");
});

test("a segment that unpacks past the limit is refused", () => {
  const bomb = seal(key, id, Buffer.alloc(LIMITS.segmentMostBytes + 1));
  expect(bomb.length).toBeLessThan(2 ** 20);
  expect(openSegment(key, id, bomb)).toBe("too_large");
});

test("whatever a holder of the key seals, the parser refuses it or reads what it would write", () => {
  const edit = fc.tuple(fc.nat(plain.length), fc.nat(4), fc.uint8Array({ maxLength: 4 }));
  const splice = (from, [at, cut, added]) => Buffer.concat([from.subarray(0, at), added, from.subarray(at + cut)]);
  const mutated = fc.array(edit, { minLength: 1, maxLength: 3 }).map((edits) => edits.reduce(splice, plain));
  const outcomes = new Set();
  const property = fc.property(fc.oneof(mutated, fc.uint8Array().map(Buffer.from)), (given) => {
    const segment = decodeSegment(given);
    outcomes.add(typeof segment);
    if (segment) expect(decodeSegment(encodeSegment(segment))).toEqual(segment);
  });
  fc.assert(property, { seed: 18, numRuns: 10_000 });
  expect(outcomes.size).toBe(2);
});
