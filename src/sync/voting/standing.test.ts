import { expect, test } from "vitest";
import { lostVoter } from "../../store/settings.js";
import { afterHandover, enlisting } from "./standing.js";

test("a restored node takes the handover of any change that it has enlisted for since, and of no other", () => {
  const state = enlisting(enlisting(lostVoter(1), "cut short"), "retry");
  expect(["cut short", "retry", "older"].map((id) => afterHandover(state, id)?.next)).toEqual([
    "cut short",
    "retry",
    undefined,
  ]);
});
