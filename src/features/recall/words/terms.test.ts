import { expect, test } from "vitest";
import { termsOf } from "./terms.js";
import { traceOf } from "./trace.js";

// Existing indexes hold these terms. If this test must change, so must they: add a migration that rebuilds them.
test("a text's terms stay the same from release to release", () => {
  const text =
    "Généralisations went wrong in getUserById, infra/prod.tf and v1.23: don't ask IT about 数据库 or 9f3c2ab41d?";
  const terms = termsOf(text);
  expect(terms).toMatchInlineSnapshot(`
    {
      "fillers": [
        "in",
        "by",
        "and",
        "dont",
        "about",
        "or",
      ],
      "forms": [
        "getuserbyid",
        "infraprodtf",
        "v1_23",
        "数",
        "据",
        "库",
        "9f3c2ab",
      ],
      "words": [
        "generalis",
        "go",
        "wrong",
        "get",
        "user",
        "id",
        "infra",
        "prod",
        "tf",
        "v1",
        "23",
        "ask",
        "it",
        "数据",
        "据库",
        "9f3c2ab41d",
      ],
    }
  `);
  expect([...traceOf(text, terms.words).marks.slice(0, 3)].map((mark) => mark.charCodeAt(0))).toMatchInlineSnapshot(`
    [
      50663,
      19109,
      37947,
    ]
  `);
});

test.each(["a", "aB", "a-", "é", "数", "1."])("a megabyte of %j is split", (piece) => {
  const text = piece.repeat(2 ** 20 / piece.length);
  const { words, forms } = termsOf(text);
  expect([...words, ...forms].every((term) => term.length <= 128)).toBe(true);
});
