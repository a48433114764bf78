import { expect, it } from "vitest";
import { as, digests } from "../../../test/support/nodes.js";
import { documentAt, offline, opsNode, pairOf, refusal } from "../../../test/support/state.js";

async function task(node) {
  return {
    documents: [
      { path: "active/now.md", text: "Nothing.", base: (await documentAt(node, "active/now.md")).version },
      { path: "reports/118.md", text: "Done.", owner: "archivist", base: null },
      { path: "active/inbox.md", text: "- 118 is done", append: true },
    ],
    decisions: [
      { decision: "Cache the layers", rationale: "Builds were slow" },
      { decision: "Keep one runner", rationale: "It is enough" },
    ],
    memories: [{ text: "Builds take 4 minutes.", subject: "ci" }],
  };
}

it("is one frame, pushed before it returns", async () => {
  const { hub, edge } = await pairOf(await opsNode());
  const before = hub.parts.frames.logOf("ops").position;
  const saved = await as(edge, { agent: "lead" }).writeBack(await task(edge));
  expect(saved).toMatchObject({ copies: 2, decisions: [{ label: "DEC-001" }, { label: "DEC-002" }] });
  expect(hub.parts.frames.logOf("ops").position).toBe(before + 1);
  for (const { path, version } of saved.documents) expect(await documentAt(hub, path)).toMatchObject({ version });
  expect(await as(hub).get({ id: saved.memories[0].id })).toMatchObject({ subject: "ci", version: saved.version });
});

it.each([
  ["stale_base", "documents", { path: "active/risks.md", text: "x", base: "0000aaaa" }],
  ["invalid_input", "documents", { path: "../x.md", text: "x" }],
  ["invalid_input", "documents", { path: "./reports/118.md", text: "twice" }],
  ["invalid_input", "documents", { path: "Reports/118.md", text: "letter case" }],
  ["invalid_input", "decisions", { decision: "No rationale" }],
  ["not_found", "decisions", { decision: "a", rationale: "b", supersedes: "DEC-404" }],
  ["identity_required", "memories", { text: "x", subject: "unknown" }],
  ["secret_detected", "memories", { text: `ghp_${"aB3dE6gH9".repeat(4)}` }],
])("is refused whole, as %s, for one bad part among its %s: %j", async (code, list, bad) => {
  const node = await opsNode();
  const input = await task(node);
  input[list].push(bad);
  const before = await digests(node);
  const error = await refusal(offline(node, "lead").writeBack(input));
  expect(error).toMatchObject({ code, message: expect.stringContaining(list) });
  expect(await digests(node)).toEqual(before);
});

it("is refused whole if its agent may not decide, and when it is empty", async () => {
  const node = await opsNode();
  const before = await digests(node);
  expect(await refusal(offline(node, "pm").writeBack(await task(node)))).toMatchObject({
    code: "not_owner",
    part: "decisions",
  });
  expect(await refusal(as(node).writeBack({ documents: [] }))).toMatchObject({ code: "invalid_input" });
  expect(await digests(node)).toEqual(before);
});

it.each([undefined, "task-118"])("is written once when retried, with the key %s", async (key) => {
  const node = await opsNode();
  const input = { ...(await task(node)), key };
  const first = await offline(node, "lead").writeBack(input);
  await as(node).stateAppend({ path: "active/inbox.md", text: "- later" });
  const before = await digests(node);
  expect(await offline(node, "lead").writeBack(input)).toEqual({ ...first, created: false });
  expect(await digests(node)).toEqual(before);
});
