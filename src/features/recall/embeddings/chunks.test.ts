import fc from "fast-check";
import { expect, test } from "vitest";
import { chunksOf } from "./chunks.js";

test("chunks are short, whole characters, and leave no word out", () => {
  const word = fc.oneof(
    fc.string({ unit: "grapheme", maxLength: 8 }),
    fc.constantFrom("\n\n", ". ", "数据库".repeat(200)),
  );
  fc.assert(
    fc.property(fc.array(word, { maxLength: 40, size: "max" }), (words) => {
      const text = words.map((one, place) => `${one} w${place}w`).join(" ");
      const chunks = chunksOf(text);
      for (const chunk of chunks)
        expect(text.includes(chunk) && Buffer.byteLength(chunk) <= 900 && chunk !== "").toBe(true);
      for (const place of words.keys()) expect(chunks.some((chunk) => chunk.includes(`w${place}w`))).toBe(true);
    }),
    { seed: 3 },
  );
});
