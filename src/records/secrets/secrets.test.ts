import fc from "fast-check";
import { expect, test } from "vitest";
import { masked } from "./mask.js";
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
  ["Pass", `word: ${filler(20)}`],
  ["**Pass", "word:** hunter22"],
  ['{"db_pass', 'word": "Summer!rain"}'],
  ["The pass", "word for the staging db is Tr0ub4dor&3."],
  ["DB_PA", "SS=s3cretvalue"],
  ["curl -H 'Authorization: Bea", `rer ${filler(40)}'`],
  ["Authorization: Ba", "sic ZGVwbG95OlpYODFrcTB3UXI3"],
  ["curl -s https://api.test -u deploy", ":Zx81kq0w"],
  ["Pass", "word: $ummer2026!"],
  ["Pass", "word: my_Dog2019!"],
  ["Pass", "word: %7gHq2Lp9x"],
  ["Pass", "word:\nHunter22!x"],
  ["pass", 'word      = "Hunter22!x"'],
  ["use pass", "word Hunter22!x"],
  ["MYSQL_P", "WD=Hunter22!x"],
  ["mysql -u root -", "pHunter22!x"],
  ["docker login -u bob -", "p Hunter22!x"],
  ["SECRET_KEY_BA", `SE=${"3f9c2a71b0".repeat(4)}`],
  ["X-Api", `-Key: ${"3f9c2a71b0".repeat(4)}`],
  ["client_sec", `ret = "${filler(32)}"`],
  ["The bot uses 7012345678:A", `A${filler(33)}`],
  ["postgres://app:", "Zx81kq0w@db.internal/app"],
])("%s… is a credential", (start, rest) => {
  expect(findSecret(start + rest)).toBeDefined();
  expect(masked(`Use ${start}${rest} there`)).not.toContain(rest.split("@")[0].slice(-8, -2));
  expect(findSecret(masked(start + rest))).toBeUndefined();
});

test.each([
  "The deploy key is in 1Password, under staging.",
  `Fixed in commit ${"3f9c2a71b0".repeat(4)}.`,
  "Job 123e4567-e89b-12d3-a456-426614174000 failed.",
  "Use sk-learn for the task-queue-consumer-lag-dashboard-model.",
  "Tokens start with ghp_ and keys with sk-ant-.",
  "postgres://user:password@localhost/app and redis://:$REDIS_PASSWORD@cache",
  "The URL has the form postgres://USERNAME:YOUR_PASSWORD@HOST/db",
  "mysql://root:<password>@db and amqp://guest:changeme@mq and redis://u:your-password-here@cache",
  "Branch sk-admin-dashboard-redesign-phase-two is merged, and so is sk-proj-1234-fix-login-redirect-v2.",
  `Put GITHUB_TOKEN=ghp_${"x".repeat(36)} in the template.`,
  "Set the key to sk-ant-your-api-key-goes-here, or AKIAIOSFODNN7EXAMPLE in tests.",
  "Password: in 1Password. Password: 1Password. Password: argon2id. Password: required, 12 characters.",
  "The password is rotated every 90 days, and the token is refreshed by getAccessTokenSilently.",
  "password: process.env.DB_PASSWORD, token = getToken(user2), password: string, secret: prod/billing/db-2",
  "Send Authorization: Bearer $TOKEN, Bearer <token> or Bearer YOUR_ACCESS_TOKEN. We use bearer authentication.",
  "max_tokens: 4096, secret: staging-db-credentials-2026, PWD=/srv/app2",
  "type User { password: String! } and const password = req.body.password!;",
  "The password is AES-256 encrypted. Reset password: PROJ-1234. first_pass: stage2 of the compiler",
  "password: !secret db, password: #{db_password}, password: @Microsoft.KeyVault(SecretUri=x), password: %(pw)s",
  `The commit for the refresh token is ${"3f9c2a71b0".repeat(4)}. Run mysql -u root -p mydb2026, or on -P3306.`,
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

test("generated values are found after their labels", () => {
  const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
  const letters = fc.sample(fc.noBias(fc.constantFrom(...alphabet)), { numRuns: 40_000, seed: 1 }).join("");
  const texts = letters
    .match(/.{40}/g)
    .flatMap((value) => [`Password: ${value.slice(0, 20)}`, `Bearer ${value}`, `7012345678:AA${value.slice(0, 33)}`]);
  expect(texts.filter((text) => !findSecret(text)).length).toBeLessThan(texts.length / 500);
  expect(texts.filter((text) => !masked(text).includes("[masked]"))).toEqual([]);
});

test("a field's name is its value's label", () => {
  expect(() => refuseSecrets({ db: { password: "Zx81kq0w" } })).toThrow(/a password/);
});

test("an export is held only to the rules under which it was stored", () => {
  expect(findSecret(`Password: ${filler(20)}`, "export")).toBeUndefined();
  expect(findSecret(`gh${"p"}_${filler(36)}`, "export")).toBe("a GitHub token");
});

test("masking takes a whole key and an unlabelled token, and leaves hashes and identifiers", () => {
  const key = `-----BEGIN RSA ${"PRIVATE"} KEY-----\nMIIEow\nabcdef\n-----END RSA PRIVATE KEY-----`;
  expect(masked(`Try ${key} or ${filler(32)}, password: "open sesame".`)).toBe(
    "Try [masked] or [masked], password: [masked].",
  );
  const plain = `Commit ${"3f9c2a71b0".repeat(4)} calls getUserByIdOrNullIfGone in 123e4567-e89b-12d3-a456-426614174000.`;
  for (const text of [plain, "feature/PAY-1234-Add-OAuth2-SSO-v2", "migrations/20260101_AddUserIDToAPIKeys.cs"])
    expect(masked(text)).toBe(text);
  const pasted =
    "DB_PASS=hunter_22, the password is tr0ub4dor-and-3 <password>Hunter22!</password> pg://a:p@ssw0rd1@db/x";
  expect(masked(pasted)).not.toMatch(/hunter|tr0ub|ssw0rd/i);
});
