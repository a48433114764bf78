import { expect, test } from "vitest";
import { LIMITS } from "../../limits.js";
import { exchangeInPages, withinListLimit } from "./long-lists.js";
import { decodeRequest, encodeMessage } from "./messages.js";

const MOST = LIMITS.workspacesPerMessage;
const head = { logId: "0".repeat(32), position: 1, chain: "0".repeat(64) };
const partsOf = (count) => Array.from({ length: count }, (_, n) => ({ workspace: `w${n}`, head, cursors: [] }));
const requestOf = (parts) => ({ type: "exchange", parts, links: [], listAll: true, fresh: false });

test("a listener reads a request that names every workspace and the roster", () => {
  expect(decodeRequest(encodeMessage(requestOf(partsOf(MOST + 1)))).parts).toHaveLength(MOST + 1);
});

test("a dialer of release 1 is told of no more logs than it can ask for", () => {
  const [parts, others] = [partsOf(3), partsOf(MOST)];
  expect(withinListLimit(requestOf(parts), parts, others).others).toHaveLength(MOST - 3);
  expect(withinListLimit({ ...requestOf(parts), longLists: true }, parts, others).others).toHaveLength(MOST);
});

test("the last page names an unread log of an earlier one, so the listener cannot think that it has all", async () => {
  const pages = [];
  const { parts } = await exchangeInPages(requestOf(partsOf(MOST + 1)), async (page) => {
    pages.push(page);
    const answers = page.parts.map(({ workspace }) => ({ workspace, cursors: workspace === "w7" ? [] : [head] }));
    return { parts: answers, others: [], fresh: false };
  });
  expect(pages.map(({ listAll }) => listAll)).toEqual([false, true]);
  expect(pages[1].parts.map(({ workspace }) => workspace)).toEqual([`w${MOST - 1}`, `w${MOST}`, "w7"]);
  expect(parts).toHaveLength(MOST + 1);
});
