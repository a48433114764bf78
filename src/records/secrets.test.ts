import { expect, test } from "vitest";
import { findSecret, refuseSecrets } from "./secrets.js";

// Built from parts, so that no scanner takes this file for a leak.
const filler = (length) => "a1B2c3D4e5".repeat(10).slice(0, length);

test.each([
  ["-----BEGIN OPENSSH ", "PRIVATE KEY-----"],
  ["-----BEGIN ", "PRIVATE KEY-----"],
  ["the key is AK", "IAQ3EGRWZ7XK2MNB4P."],
  ["gh", `p_${filler(36)}`],
  ["github_", `pat_${filler(82)}`],
  ["export KEY=sk", `-ant-api03-${filler(60)}`],
  ["sk", `-${filler(48)}`],
  ["sk", `_live_${filler(24)}`],
  ["xox", `b-1234567890-${filler(24)}`],
  ["AI", `za${filler(35)}`],
  ["npm", `_${filler(36)}`],
  ["Bearer ey", `J${filler(20)}.eyJ${filler(30)}.${filler(43)}`],
  ["postgres://app:", "Zx81kq0w@db.internal/app"],
])("%s… is a credential", (start, rest) => {
  expect(findSecret(start + rest)).toBeDefined();
});

test.each([
  "The deploy key is in 1Password, under staging.",
  `Fixed in commit ${"3f9c2a71b0".repeat(4)}.`,
  "Job 123e4567-e89b-12d3-a456-426614174000 failed.",
  "Use sk-learn for the task-queue-consumer-lag-dashboard-model.",
  "Tokens start with ghp_ and keys with sk-ant-.",
  "postgres://user:password@localhost/app and redis://:$REDIS_PASSWORD@cache",
  "-----BEGIN PUBLIC KEY-----",
  "See http://localhost:8080/a@b for the page.",
])("%j is ordinary text", (text) => {
  expect(findSecret(text)).toBeUndefined();
});

test("a credential deep in a value is refused, and not repeated", () => {
  const token = `gh${"p"}_${filler(36)}`;
  const error = expect.objectContaining({ code: "secret_detected", message: expect.not.stringContaining(token) });
  expect(() => refuseSecrets([{ deploy: { with: [token] } }])).toThrow(error);
});
