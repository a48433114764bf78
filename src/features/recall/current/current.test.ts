import { describe, expect, test } from "vitest";
import { hang, testEmbedder } from "../../../../test/support/embedder.js";
import { as, testNode } from "../../../../test/support/nodes.js";

/** Each in a session and a month of its own. A pair gives the subject too. */
async function noted(...notes) {
  const agent = as(testNode());
  for (const [month, note] of notes.entries()) {
    const [text, subject = "notes"] = [note].flat();
    await agent.remember({ text, subject, session: `s${month}`, at: `2026-0${month + 1}-10` });
  }
  return agent;
}
const texts = ({ results }) => results.map(({ text }) => text);

describe("where nobody said what replaces what", () => {
  test.each([
    [
      "The staging database listens on port 5433.",
      "The staging database listens on port 6544.",
      "staging database port",
    ],
    ["Mira lives in Porto.", "Mira now lives in Ghent.", "where does Mira live?"],
    ["Deploys go to Heroku.", "Deploys now go to Fly, in production and staging.", "where do deploys go?"],
    ["We use npm.", "We moved from npm to pnpm.", "do we use npm?"],
    ["The site is hosted on Heroku.", "Dropped Heroku, and everything runs on Fly.", "where is the site hosted?"],
  ])("%s gives way to: %s", async (earlier, later, query) => {
    const { results } = await (await noted(earlier, later)).recall({ query });
    expect(results).toMatchObject([{ text: later }, { text: earlier, newer: results[0].id }]);
    expect(results[0].newer).toBeUndefined();
  });

  test.each([
    ["Audit logs are kept for a year.", "Debug logs are now kept for a week.", "how long are audit logs kept?"],
    [
      "The job timeout on Linux is 10 minutes.",
      "The job timeout on Windows is now 30 minutes.",
      "job timeout on Linux",
    ],
    [
      "The scrape interval is 30 seconds.",
      "Changed the scrape interval to 5 seconds in the sandbox.",
      "scrape interval",
    ],
    ["We use npm.", "We have not moved from npm to pnpm.", "do we use npm?"],
    ["Dana is allergic to peanuts.", "Dana is allergic to raw shellfish.", "what is Dana allergic to?"],
    [["Prefers tea.", "Dana"], ["Prefers black coffee now.", "Sam"], "prefers"],
    ["Receipts are sent with Mailgun.", "The newsletter has moved off Mailgun.", "what sends receipts?"],
    [["Lives in Porto.", "Ann"], ["Lives in Ghent.", "Bob"], "where does Ann live?"],
    [["Lives in Porto.", "Ann"], ["Lives in Ghent.", "Bob"], "who lives in Porto?"],
  ])("%s stands beside: %s", async (earlier, later, query) => {
    const [first] = (await (await noted(earlier, later)).recall({ query })).results;
    expect([first.text, first.newer]).toEqual([[earlier].flat()[0], undefined]);
  });

  test("a question about the past gets what held then", async () => {
    const limits = [10, 20, 30].map((limit) => `The upload limit is ${limit} MB.`);
    const agent = await noted(...limits);
    const first = async (query) => texts(await agent.recall({ query }))[0];
    expect(await first("what is the upload limit?")).toBe(limits[2]);
    expect(await first("what was the upload limit before 30 MB?")).toBe(limits[1]);
    expect(await first("what was the upload limit in January 2026?")).toBe(limits[0]);
  });

  test("a correction counts within one session too", async () => {
    const agent = as(testNode());
    const said = [
      "The API runs on port 3000.",
      "The API now runs on port 8080.",
      "Tests are run with jest.",
      "We switched from jest to vitest for tests.",
      "The database is Postgres 14.",
      "The database was upgraded to Postgres 16.",
      "Deploys go to Heroku.",
      "Deploys now go to Fly.",
    ];
    for (const text of said) await agent.remember({ text });
    expect(texts(await agent.recall({ query: "how are tests run?" }))[0]).toBe(said[3]);
    expect(texts(await agent.recall({ query: "which database?" }))[0]).toBe(said[5]);
  });

  test("mending a typo in an old note does not mark the change after it as outdated", async () => {
    const agent = await noted("The nightly build strats at 02:00.", "The nightly build now starts at 04:30.");
    await agent.revise({ id: (await agent.list()).results[1].id, text: "The nightly build starts at 02:00." });
    expect((await agent.recall({ query: "nightly build" })).results.map(({ newer }) => newer)).toEqual([
      undefined,
      undefined,
    ]);
    expect((await agent.review()).groups).toEqual([]);
  });

  test("a filter is never passed to bring a later note", async () => {
    const agent = await noted(["The site is hosted on Heroku.", "site"], ["Dropped Heroku.", "bills"]);
    expect(texts(await agent.recall({ query: "site", about: "site" }))).toHaveLength(1);
  });
});

describe("copies", () => {
  test("take one place, and the latest lists the others", async () => {
    const copies = ["Staging deploys need the VPN.", "staging deploys need a VPN", "The staging deploy needs VPN!"];
    const { results } = await (await noted(...copies, "The VPN is run by IT.")).recall({ query: "staging VPN" });
    expect(results).toMatchObject([{ text: copies[2], copies: [{ at: expect.stringContaining("-02-") }, {}] }, {}]);
  });

  test.each([
    ["Guests are allowed.", "Guests are not allowed."],
    ["Guests report to hosts.", "Hosts report to guests."],
    ["Guests are for the plan.", "Guests are against the plan."],
    ["Guests retry if status == 500", "Guests retry if status != 500"],
    ["Guests run git branch -d", "Guests run git branch -D"],
    [
      ["Needs the guests VPN.", "guests"],
      ["Needs the guests VPN.", "billing"],
    ],
    ["Guests get caching turned on.", "Guests get caching turned off."],
    ["Guests moved from Slack to Teams.", "Guests moved from Teams to Slack."],
    [
      ["Likes guests.", "Ann"],
      ["Likes guests.", "Bob"],
    ],
  ])("%s is no copy of: %s", async (a, b) => {
    expect(texts(await (await noted(a, b)).recall({ query: "guests" }))).toHaveLength(2);
  });
});

test("match says how well the best result fits", async () => {
  const agent = await noted("Backups are kept for 35 days.", "The office closes at six.");
  const match = async (query) => (await agent.recall({ query })).match;
  expect(await match("how long are backups kept?")).toBe("strong");
  expect(await match("which key encrypts backups?")).toBe("weak");
  expect(await match("who waters the plants?")).toBe("none");
});

describe("similar", () => {
  const similarTo = async (agent, text, more = {}) =>
    (await agent.remember({ text, similar: true, ...more })).similar.map((other) => other.text);

  test("has what a memory repeats or contradicts, and not what merely shares a word or is replaced", async () => {
    const notes = [
      "Staging deploys need the VPN.",
      "Staging has two small databases and a cache.",
      "Install with npm, never globally or as root.",
    ];
    const agent = await noted(...notes);
    expect(await similarTo(agent, "Deploys to staging need a VPN login.")).toEqual([notes[0]]);
    expect(await similarTo(agent, "We switched from npm to pnpm last week.")).toEqual([notes[2]]);
    const [{ id }] = (await agent.recall({ query: "databases" })).results;
    expect(await similarTo(agent, "Staging has three small databases and a cache.", { replaces: id })).toEqual([]);
  });

  test("goes by meaning, and by words while the embedder hangs", async () => {
    const embedder = await testEmbedder();
    const agent = await noted("Automobile: red.");
    await agent.embeddingsOn({ url: embedder.url, model: "toy" });
    await agent.embeddingsRun();
    await expect.poll(() => similarTo(agent, "Car: blue.")).toEqual(["Automobile: red."]);
    embedder.answer = hang;
    expect(await similarTo(agent, "Vehicle: blue.")).toEqual(["Car: blue."]);
  });
});

test("review groups copies and outdated memories under the one to keep, and leaves siblings alone", async () => {
  const agent = await noted(
    "The upload limit is 10 MB.",
    "Audit logs are kept for a year.",
    "Staging needs the VPN.",
    "The upload limit is 20 MB.",
    "Debug logs are now kept for a week.",
    "staging needs a VPN",
    "The upload limit is now 30 MB.",
  );
  const { groups } = await agent.review();
  expect(groups.map(({ reason, memories }) => [reason, ...memories.map(({ text }) => text)])).toEqual([
    ["outdated", "The upload limit is now 30 MB.", "The upload limit is 20 MB.", "The upload limit is 10 MB."],
    ["duplicate", "staging needs a VPN", "Staging needs the VPN."],
  ]);
  expect(await agent.review({ limit: 1 })).toMatchObject({
    groups: [groups[0]],
    notice: expect.stringContaining("more groups"),
  });
});
