import { expect, test } from "vitest";
import { castVote, mergeVotes, NO_VOTE } from "./vote.js";

const task = "a".repeat(32);
const held = (agent, fence) => ({ workspace: "ops", holder: { node: "n", agent, session: "s" }, fence });
const CLAIM = { ask: "claim", ...held("rival", 2), tasks: [task], leaseMs: 100, attempt: "b".repeat(32), again: false };

function voter(vote = NO_VOTE, nowMs = 0) {
  const book = { vote, nowMs, get: () => book.vote, set: (_, next) => (book.vote = next), isClosed: () => false };
  return book;
}

function voted(ballot) {
  const book = voter();
  expect(castVote(book, ballot).says).toBe("yes");
  return book.vote;
}

test("a claim that is sent again gets the same answer", () => {
  expect(castVote(voter(voted(CLAIM)), CLAIM)).toEqual({ says: "yes", task });
});

test.each([
  ["renewal", { ask: "renew", ...held("holder", 1), task, leaseMs: 50 }, "yes"],
  ["finish", { ask: "finish", ...held("holder", 1), task, frame: "f" }, "no"],
])("after a handover, a claim that one voter granted does not pass another's %s", (_, ballot, later) => {
  const merged = mergeVotes(voted(CLAIM), voted(ballot));
  expect([0, 60].map((nowMs) => castVote(voter(merged, nowMs), CLAIM).says)).toEqual(["no", later]);
});

test("after a handover, a claim does not get the fence that another holder won, though that lease has run out", () => {
  const won = { ...CLAIM, ...held("holder", 2), leaseMs: 50, attempt: "c".repeat(32) };
  const merged = mergeVotes(voted(CLAIM), voted(won));
  expect(castVote(voter(merged, 60), CLAIM).says).toBe("no");

  // A later claim that is withdrawn leaves only the floor of that lease.
  const book = voter(voted(won), 60);
  const later = { ...CLAIM, ...held("third", 3), attempt: "d".repeat(32) };
  expect(castVote(book, later).says).toBe("yes");
  castVote(book, { ...later, ask: "withdraw" });
  expect(castVote(voter(mergeVotes(voted(CLAIM), book.vote), 60), CLAIM).says).toBe("no");
});
