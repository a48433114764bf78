// Answers that S3 documents, and that a real server cannot be made to give. test/lanes/vaults has the real one.
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { failure, tempDir } from "../../../../test/support/nodes.js";
import { bucketSettingsIn, credentialsIn } from "./aws-settings.js";
import { BucketStore } from "./bucket.js";

const KEYS = { AWS_ACCESS_KEY_ID: "test-id", AWS_SECRET_ACCESS_KEY: "test-secret" };
const error = (status, code, headers = {}) => [
  status,
  `<Error><Code>${code}</Code><Message>test-id</Message></Error>`,
  headers,
];
const page = (keys, next?) => [
  200,
  `<?xml version="1.0"?><ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/"><IsTruncated>${Boolean(next)}</IsTruncated>
  ${keys.map((key) => `<Contents><Key>memory/${key}</Key><Size>1</Size><ETag>&quot;e&quot;</ETag></Contents>`).join("")}
  ${next ? `<NextContinuationToken>${next}</NextContinuationToken>` : ""}</ListBucketResult>`,
];

/** The last answer is repeated. */
async function answering(...answers) {
  const requests = [];
  const server = createServer((request, response) => {
    const answer = answers[Math.min(requests.push(request), answers.length) - 1];
    if (answer === "reset") request.socket.destroy();
    else response.writeHead(answer[0], answer[2]).end(answer[1]);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const endpoint = `http://127.0.0.1:${server.address().port}`;
  return { requests, store: new BucketStore("s3://bucket/memory", { endpoint }, KEYS) };
}

const namesIn = async (store) => (await store.list(() => true)).files.map(({ name }) => name);

test("a listing follows its tokens, past an empty page", async () => {
  const { store, requests } = await answering(page(["a"], "1/x+y=="), page([], "007"), page(["b &amp; c&#39;s"]));
  expect(await namesIn(store)).toEqual(["a", "b & c's"]);
  const tokens = requests.map(({ url }) => new URL(url, "http://s3").searchParams.get("continuation-token"));
  expect(tokens).toEqual([null, "1/x+y==", "007"]);
});

test.each([
  ["breaks off", [200, page(["a", "b"])[1].slice(0, -40)]],
  ["is a web page", [200, "<html><body>Sign in to use this network</body></html>"]],
  ["repeats its token", page(["a"], "same")],
  ["has no token for its next page", [200, "<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>"]],
])("a listing that %s is a failure, and not a smaller vault", async (_, answer) => {
  expect(await failure(namesIn((await answering(answer)).store))).toMatchObject({ code: "peer_unreachable" });
});

test.each([
  [error(503, "SlowDown")],
  [error(500, "InternalError")],
  [error(400, "RequestTimeout")],
  [error(429, "")],
  ["reset"],
])("a write is repeated after %j", async (answer) => {
  const { store, requests } = await answering(answer, [200, ""]);
  await store.write("a", Buffer.from("a"));
  expect(requests.map(({ method, url }) => `${method} ${url}`)).toEqual(Array(2).fill("PUT /bucket/memory/a"));
});

test("a bucket in another region is signed for that region", async () => {
  const moved = error(301, "PermanentRedirect", { "x-amz-bucket-region": "eu-west-1" });
  const { store, requests } = await answering(moved, page(["a"]));
  expect(await namesIn(store)).toEqual(["a"]);
  expect(requests[1].headers.authorization).toContain("/eu-west-1/s3/");
});

test.each([
  [403, "InvalidAccessKeyId", "unauthenticated", 1],
  [403, "SignatureDoesNotMatch", "unauthenticated", 1],
  [400, "ExpiredToken", "unauthenticated", 1],
  [403, "RequestTimeTooSkewed", "unauthenticated", 1],
  [403, "AccessDenied", "forbidden", 1],
  [404, "NoSuchBucket", "not_found", 1],
  [503, "ServiceUnavailable", "peer_unreachable", 4],
])("%i %s is named, without the server's own words", async (status, name, code, tries) => {
  const { store, requests } = await answering(error(status, name));
  const failed = await failure(store.read("a"));
  expect([failed.code, requests.length]).toEqual([code, tries]);
  expect(failed.message).toContain(name);
  expect(JSON.stringify(failed)).not.toContain("test-id");
});

test("settings and credentials come from the variables, or else from the profile's files", () => {
  const dir = tempDir();
  const env = {
    AWS_CONFIG_FILE: join(dir, "config"),
    AWS_SHARED_CREDENTIALS_FILE: join(dir, "credentials"),
    AWS_PROFILE: "my.work",
  };
  expect(() => credentialsIn(env, {})).toThrow("no usable credentials");
  writeFileSync(env.AWS_CONFIG_FILE, "[default]\nregion = us-east-2\n[profile my.work]\nregion = eu-north-1\n");
  writeFileSync(
    env.AWS_SHARED_CREDENTIALS_FILE,
    "\ufeff[my.work]\r\n# mine\r\naws_access_key_id=id\r\naws_secret_access_key = a/b+c=\r\n",
  );
  const settings = bucketSettingsIn(env);
  expect(settings).toEqual({ region: "eu-north-1", profile: "my.work" });
  expect(credentialsIn(env, settings)).toEqual({ accessKeyId: "id", secretAccessKey: "a/b+c=" });
  expect(credentialsIn({ ...env, ...KEYS }, settings).accessKeyId).toBe("test-id");
});
