import { expect, test } from "vitest";
import { as, failure, joined, listen, testNode } from "../../../test/support/nodes.js";

const texts = ({ results }) => results.map(({ text }) => text);

test("an owed reply is an open loop until it is answered or dismissed", async () => {
  const node = testNode();
  const [builder, reviewer, lead] = ["builder", "reviewer", "lead"].map((agent) => as(node, { agent }));
  await reviewer.send({ text: "Hello all." });
  const { id, notice } = await builder.send({ text: "Ready?", to: ["Reviewer", "lead"], needsReply: true });
  expect(notice).toMatch(/^No agent named "lead"[^?]*$/);
  expect((await builder.send({ text: "Typo.", to: "reviwer" })).notice).toContain('Did you mean "reviewer"?');
  expect(texts(await reviewer.inbox({}))).toEqual(["Ready?"]);
  expect((await reviewer.preflight({})).openLoops).toMatchObject([{ kind: "reply", ref: id }]);
  expect((await lead.brief({})).text).toMatch(/^## Open Loops\n.*Ready\?.*\n\n## Unread Messages\n.*Hello all\.$/);

  await reviewer.send({ text: "Yes.", replyTo: id });
  expect((await reviewer.preflight({})).openLoops).toEqual([]);
  expect((await builder.inbox({})).results).toMatchObject([{ text: "Hello all." }, { from: "reviewer", replyTo: id }]);
  expect((await lead.preflight({})).openLoops).toHaveLength(1);
  const ids = (await lead.inbox({})).results.map((message) => message.id);
  expect([await lead.inboxAck({ ids }), await lead.inboxAck({ ids })]).toMatchObject([
    { created: true },
    { created: false },
  ]);
  expect(texts(await lead.inbox({}))).toEqual([]);
  expect(texts(await lead.inbox({ all: true }))).toEqual(["Hello all.", "Ready?"]);
  expect((await lead.inbox({ everyone: true })).total).toBe(4);
  expect(await failure(lead.inboxAck({ ids: ["beef00"] }))).toMatchObject({ code: "not_found" });
});

test("wait wakes for what is the agent's, and misses nothing between two waits", async () => {
  const hub = testNode();
  await listen(hub);
  const edge = await joined(hub, "edge", {}, { worker: true });
  const [lead, me] = [as(hub, { agent: "lead" }), as(edge)];
  let { events, cursor } = await me.wait({ timeout: "10ms" });
  expect(events).toEqual([]);
  const next = async () => {
    ({ events, cursor } = await me.wait({ after: cursor, paths: ["active/"] }));
    return events;
  };
  const woken = next();
  await lead.send({ text: "Not yours.", to: "reviewer" });
  await lead.stateWrite({ path: "actively.md", text: "Not watched." });
  const first = await lead.taskAdd({ title: "Not yours either", for: "lead" });
  const second = await lead.taskAdd({ title: "Then this", after: [first.id] });
  await lead.send({ text: "Yours." });
  expect(await woken).toMatchObject([{ type: "message", agent: "lead", text: "Yours." }]);
  await lead.taskClaim({});
  expect((await me.who({ fresh: true })).results).toMatchObject([{ agent: "lead", tasks: [{ id: first.id }] }]);
  await lead.taskDone({ id: first.id });
  expect(await next()).toMatchObject([{ type: "task", id: second.id }]);
  await lead.stateWrite({ path: "active/now.md", text: "Watched." });
  expect(await next()).toMatchObject([{ type: "document", path: "active/now.md" }]);
  expect((await me.wait({})).events.map(({ type }) => type)).toEqual(["message", "task"]);

  const cutShort = me.wait({ after: cursor, timeout: "1h" });
  await edge.close();
  expect((await cutShort).events).toEqual([]);
});
