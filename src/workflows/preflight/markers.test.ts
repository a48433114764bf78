import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { markersIn } from "./markers.js";

const CASES: { line: string; marker: boolean }[] = JSON.parse(
  readFileSync(new URL("../../../test/cases/markers.json", import.meta.url), "utf8"),
);
const found = (text: string) => [...markersIn(text)];

test.each(CASES)("$line: $marker", ({ line, marker }) => {
  expect(found(line)).toEqual(marker ? [{ line: 1, text: line }] : []);
});

test.each([
  "PENDING RESPONSE",
  "## PENDING REPLY from legal",
  "1. [ ] _PENDING FOLLOW-UP_ with Dana",
  "> PENDING FOLLOWUP: the audit",
  "PENDING FOLLOW UP on the quote",
  "| invoice 12 | no amount | PENDING RESPONSE |",
  "Status: PENDING RESPONSE",
  "Vendor invoice PENDING REPLY",
  "PENDING RESPONSE: no word from the vendor yet",
  "PENDING RESPONSE: none of the reviewers has answered",
  "No word from the vendor. PENDING RESPONSE.",
  "Not urgent, but PENDING REPLY to Sam",
  "No-show report PENDING RESPONSE",
  "Release 2.0 PENDING RESPONSE from QA",
  "[PENDING RESPONSE] thread 4",
  "<!-- TODO(sam): Respond to the RFC -->",
  "TODO read the v1.2 notes and respond",
  "TODO: Sam has not had an answer, so respond today",
  "TODO: call Dr. Lee and respond to her",
  "TODO: check the logs. Then respond to the ticket",
  "WE NEED TO RESPOND",
  "Sam NEEDS TO RESPOND by noon",
  "NEED to RESPOND to Sam",
  "NEED to respond to Sam",
  "~~PENDING REPLY to Sam~~ PENDING REPLY to Kim",
  '{"status": "PENDING RESPONSE", "to": "sam"}',
  'status: "PENDING REPLY"',
  "Done with the draft. PENDING RESPONSE from Kim",
  "- [ ] PENDING REPLY about the [x] checkbox",
])("a marker: %s", (line) => {
  expect(found(line)).toHaveLength(1);
});

test.each([
  "Pending response from the vendor",
  "### Pending Response Markers",
  "There are no PENDING REPLY items.",
  "Zero PENDING FOLLOW-UP threads",
  "0 PENDING RESPONSE items",
  "This is not a PENDING RESPONSE",
  "There aren't any PENDING REPLY entries",
  "No longer PENDING RESPONSE",
  "No blockers, risks, or PENDING RESPONSE entries",
  "Nothing PENDING REPLY today",
  "PENDING RESPONSE: none",
  "**PENDING REPLY:** N/A",
  "PENDING FOLLOW-UP items: 0",
  "Cleared the PENDING RESPONSE from Monday",
  "The scan looks for PENDING RESPONSE markers",
  "Write `PENDING RESPONSE` to flag a thread",
  'Write "PENDING REPLY" to flag a thread',
  "* [X] TODO: respond to Sam",
  "  12. [x] NEED TO RESPOND to Sam",
  "> - [x] **PENDING REPLY**",
  "✅ PENDING RESPONSE to Sam",
  "DONE: PENDING REPLY to Sam",
  "- ~~PENDING FOLLOW-UP on issue 4~~",
  "NO NEED TO RESPOND",
  "We DO NOT NEED TO RESPOND to this",
  "You NEED NOT RESPOND",
  "TODO: do not respond to the troll",
  "TODO: don’t respond yet",
  "TODO: fix the table. The server will respond with 404",
  "TODO: update the corresponding test",
  "TODO: thank those who responded",
  "TODO: configure the auto-responder",
  "MASTODON users respond quickly",
  "SPENDING RESPONSE to the tax cut",
  "const IS_PENDING RESPONSE",
  "PENDING_RESPONSE = 3",
  "NEED A CORRESPONDENT",
  "We NEED servers that respond quickly",
  "we need to respond faster in general",
])("no marker: %s", (line) => {
  expect(found(line)).toEqual([]);
});

test("lines are counted across Windows and old Mac line ends, and code blocks are passed over", () => {
  const text = "a\r\nPENDING REPLY one\r\n````md\r\n```\r\nPENDING REPLY example\r\n````\rPENDING REPLY two";
  expect(found(text)).toEqual([
    { line: 2, text: "PENDING REPLY one" },
    { line: 7, text: "PENDING REPLY two" },
  ]);
});

test("a long line is cut to the part with the marker, and loses its escape codes", () => {
  const [marker] = found(`${"word ".repeat(1000)}PENDING REPLY \x1b[2J${"😀".repeat(200)}`);
  expect(marker?.text).toMatch(/^…PENDING REPLY \[2J(😀)+…$/u);
  expect(marker?.text.length).toBeLessThan(170);
});

test.each(["TODO ", "NEED ", "`TODO", "~~NEED", "no PENDING REPLY ", " ", "*", "\n"])(
  "a long run of %j is no marker, and ends",
  (unit) => {
    expect(found(`${unit.repeat(2 ** 18 / unit.length)} NEED`)).toEqual([]);
  },
);
