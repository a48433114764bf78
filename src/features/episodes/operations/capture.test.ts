import { expect, test } from "vitest";
import { as, failure, joined, listen, testNode } from "../../../../test/support/nodes.js";

const user = (content) => ({ role: "user", content });
const assistant = (content) => ({ role: "assistant", content });
const CHAT = [user("I am allergic to peanuts."), assistant("Noted."), user("Suggest a snack."), assistant("An apple.")];

const textsOf = (app, ids) => Promise.all(ids.map(async (id) => (await app.get({ id })).text));

test.each([
  ["a string", "[1, 2] is my list", ["Asked: [1, 2] is my list"]],
  ["one message", user("Hello"), ["Asked: Hello"]],
  ["a greeting first", [assistant("Welcome"), user("Hi")], ["Answered: Welcome", "Asked: Hi"]],
  ["runs of one role", [user("A"), user("B"), assistant("C"), assistant("D")], ["Asked: A B\nAnswered: C D"]],
  [
    "other names for roles",
    [
      { role: "Human", content: "A" },
      { role: "ai", content: "B" },
    ],
    ["Asked: A\nAnswered: B"],
  ],
  [
    "parts, tools and a system prompt",
    [
      { role: "system", content: "Be brief" },
      user([
        { type: "text", text: "Weather?" },
        { type: "image_url", image_url: { url: "data:," } },
      ]),
      { role: "assistant", content: null, tool_calls: [{ id: "1" }] },
      { role: "tool", content: "12 C", tool_call_id: "1" },
      user([{ type: "tool_result", content: "12 C" }]),
      assistant([{ type: "reasoning", text: "Hm" }, "Cold"]),
    ],
    ["Asked: Weather?\nAnswered: Cold"],
  ],
  ["nothing to keep", [{ role: "system", content: "Be brief" }, user(" ")], []],
  ["a password", "My password: hunter2hunter2", ["Asked: My password: [masked]"]],
])("it takes %s", async (_, messages, texts) => {
  const app = as(testNode());
  const { episodes, memories } = await app.capture({ messages });
  expect([await textsOf(app, episodes), memories]).toEqual([texts, []]);
});

test.each([
  [undefined, "invalid_input", /"messages" is required/],
  [[{ role: "usr", content: "Hi" }], "invalid_input", /messages.0.role/],
  [[{ role: "user", text: "Hi" }], "invalid_input", /"messages.0.content" is required/],
  [[7], "invalid_input", /must be an object/],
  [new Array(1001).fill("Hi"), "too_large", /1000 items/],
])("it refuses what is no conversation (%#)", async (messages, code, message) => {
  expect(await failure(as(testNode()).capture({ messages }))).toMatchObject({
    code,
    message: expect.stringMatching(message),
  });
});

test("a history that is sent again as it grows stores each turn once, also one that is said twice", async () => {
  const app = as(testNode());
  const history = [...CHAT, ...CHAT.slice(2)];
  const results = [];
  for (const length of [2, 4, 6, 6]) results.push(await app.capture({ messages: history.slice(0, length) }));
  expect(results.map(({ created }) => created)).toEqual([true, true, true, false]);
  expect(results[3].episodes.slice(0, 2)).toEqual(results[1].episodes);
  expect((await app.list({ kind: "episode" })).total).toBe(3);
});

test("an answered turn replaces its unanswered self, and does not bring back one that was forgotten", async () => {
  const app = as(testNode());
  await app.capture({ messages: CHAT.slice(0, 1) });
  const { episodes } = await app.capture({ messages: CHAT.slice(0, 3) });
  expect((await app.recall({ query: "peanuts" })).results).toMatchObject([{ id: episodes[0] }]);
  await app.forget({ id: episodes[1] });
  expect(await app.capture({ messages: CHAT })).toMatchObject({ episodes: [episodes[0]], created: false });
});

test("a second answer is stored too, and forgetting the answers does not bring back their question", async () => {
  const app = as(testNode());
  const asked = { role: "user", content: "Am I allergic to peanuts?" };
  await app.capture({ messages: [asked] });
  for (const content of ["No.", "Yes."]) await app.capture({ messages: [asked, { role: "assistant", content }] });
  const { results } = await app.list({ kind: "episode" });
  expect(results).toHaveLength(2);
  for (const { id } of results) await app.forget({ id });
  expect((await app.recall({ query: "peanuts" })).results).toEqual([]);
});

test("a key answers a retry, also from another session, and refuses another conversation", async () => {
  const app = as(testNode());
  const { episodes } = await app.capture({ messages: CHAT, key: "k" });
  expect(await app.capture({ messages: CHAT, key: "k", session: "later" })).toMatchObject({ episodes, created: false });
  expect((await failure(app.capture({ messages: "Other", key: "k" }))).code).toBe("key_reused");
});

test("users who say the same in one session each find and forget only their own", async () => {
  const node = testNode();
  const [alice, bob] = ["alice", "bob"].map((about) =>
    as(node, { subject: undefined, scope: { workspaces: null, about } }),
  );
  const [hers, his] = [await alice.capture({ messages: CHAT }), await bob.capture({ messages: CHAT })];
  const found = async (app, more = {}) => (await app.recall({ query: "peanuts", ...more })).results.map(({ id }) => id);
  expect(await found(alice)).toContain(hers.episodes[0]);
  expect(hers.episodes).toEqual(expect.arrayContaining(await found(alice)));
  expect(await found(as(node), { about: "bob" })).toEqual(await found(bob));
  expect((await failure(alice.capture({ messages: CHAT, subject: "bob" }))).code).toBe("forbidden");

  expect((await alice.forgetAbout({ about: "alice", purge: true })).ids.sort()).toEqual(hers.episodes.sort());
  expect(await alice.capture({ messages: CHAT })).toMatchObject({ episodes: [], created: false });
  expect(await found(alice)).toEqual([]);
  expect(await found(bob)).toContain(his.episodes[0]);
});

test("episodes reach the hub like any write", async () => {
  const hub = testNode();
  await listen(hub);
  const { episodes, copies } = await as(await joined(hub, "edge")).capture({ messages: CHAT });
  expect([copies, (await as(hub).recall({ query: "peanuts" })).results[0].id]).toEqual([2, episodes[0]]);
});
