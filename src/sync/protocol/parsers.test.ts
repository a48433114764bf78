import fc from "fast-check";
import { expect, test } from "vitest";
import { as, digests, joined, listen, testNode } from "../../../test/support/nodes.js";
import vectors from "../../../test/vectors/format-1.json";
import { decodeFrame, isWellSigned } from "../../log/frame.js";
import { EMPTY_CHAIN } from "../../log/ids.js";
import { decodeInvite, encodeInvite } from "../../roster/invite.js";
import { answerExchange } from "../server/answer-exchange.js";
import { readSealed } from "./envelope.js";
import { decodeRequest, decodeResponse, encodeMessage, toWire } from "./messages.js";

const RUNS = { seed: 7, numRuns: 2000 };

/** The bytes with a few flipped, cut, inserted or doubled, but never unchanged. */
const mutationsOf = (bytes) =>
  fc
    .array(
      fc.tuple(
        fc.constantFrom("flip", "cut", "insert", "double"),
        fc.nat(bytes.length - 1),
        fc.integer({ min: 1, max: 255 }),
      ),
      { minLength: 1, maxLength: 3 },
    )
    .map((edits) => {
      let list = [...bytes];
      for (const [edit, at, value] of edits) {
        if (edit === "flip") list[at] ^= value;
        else if (edit === "cut") list.splice(at, value);
        else list = list.toSpliced(at, 0, ...(edit === "insert" ? [value] : list.slice(at, at + value)));
      }
      return Buffer.from(list);
    })
    .filter((mutated) => !mutated.equals(bytes));
const noise = fc.uint8Array({ maxLength: 300 }).map((array) => Buffer.from(array));

/** Returns, or refuses with a named error: nothing else. */
function orRefusal(parse) {
  try {
    return parse();
  } catch (error) {
    expect(error).toMatchObject({ code: "invalid_input" });
  }
}

test("no altered frame passes as signed, and none crashes the parser", () => {
  const property = fc.property(fc.oneof(mutationsOf(Buffer.from(vectors.frames[2].bytes, "hex")), noise), (bytes) => {
    const frame = decodeFrame(bytes);
    expect(frame !== undefined && isWellSigned(frame)).toBe(false);
  });
  fc.assert(property, RUNS);
});

test("an invite reads back, survives line wrapping, and is otherwise read or refused", () => {
  const invite = {
    address: "https://hub:7441",
    fingerprint: "ab".repeat(32),
    secret: "cd".repeat(24),
    expiresAt: 1e12,
    pinned: true,
  };
  const token = encodeInvite(invite);
  expect(decodeInvite(` ${token.slice(0, 60)}\r\n${token.slice(60)}\n`)).toEqual(invite);
  expect(() => decodeInvite(token.slice(0, -4))).toThrow(/not a whole invite/);
  const tokens = fc.oneof(mutationsOf(Buffer.from(token)).map(String), fc.string());
  fc.assert(
    fc.property(tokens, (text) => void orRefusal(() => decodeInvite(text))),
    RUNS,
  );
});

test("any bytes are a message or a named refusal", () => {
  const deep = Buffer.alloc(200_000, 0x91);
  const property = fc.property(noise, (bytes) => {
    readSealed(bytes);
    orRefusal(() => decodeRequest(bytes));
    orRefusal(() => decodeResponse("exchange", bytes));
  });
  fc.assert(property, { ...RUNS, examples: [[deep]] });
});

test("an altered batch from a member stores nothing but the frames that were signed", async () => {
  const hub = testNode();
  await listen(hub);
  const edge = await joined(hub, "edge");
  for (const text of ["one", "two"]) await as(edge, { local: true }).remember({ text });
  const { log, key } = edge.parts;
  const [head] = await log.heads(["ops"]);
  const ids = (await log.entries("ops", 0, 2)).map((entry) => entry.id);
  const batch = {
    after: { logId: head.logId, position: 0, chain: EMPTY_CHAIN },
    entries: (await log.parcels("ops", ids, 1e6)).map(toWire),
  };
  const message = encodeMessage({
    type: "exchange",
    parts: [{ workspace: "ops", cursors: [], batch }],
    links: [],
    listAll: false,
    fresh: false,
  });

  const property = fc.asyncProperty(mutationsOf(message), async (bytes) => {
    const request = orRefusal(() => decodeRequest(bytes));
    if (request?.type === "exchange")
      await answerExchange(
        {
          host: hub.host(),
          peer: key.fingerprint,
          roster: await hub.host().roster(),
          turn: (_, work) => work(),
          signal: new AbortController().signal,
        },
        request,
      );
    const stored = await hub.parts.log.entries("ops", 0, 9);
    expect(ids).toEqual(expect.arrayContaining(stored.map((entry) => entry.id)));
  });
  await fc.assert(property, RUNS);
  await as(edge).sync();
  expect(await digests(hub)).toEqual(await digests(edge));
  expect((await as(hub).list()).results.map((memory) => memory.text)).toEqual(["two", "one"]);
});
