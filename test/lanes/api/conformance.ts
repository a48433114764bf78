import { once } from "node:events";
import { createServer, request } from "node:http";
import { succeeds, withServer } from "./served.js";

// The other scenarios need the suite's own test tools and resources, or prompts, logging, completion or sampling.
const SCENARIOS = [
  "server-initialize",
  "ping",
  "tools-list",
  "resources-list",
  "resources-subscribe",
  "resources-unsubscribe",
  "server-sse-multiple-streams",
  "dns-rebinding-protection",
];

const [node, suite] = process.argv.slice(2);

await withServer(async ({ api, token, dir }) => {
  // The suite cannot send a token. This adds one, and passes all else on as it is, Host and Origin included.
  const relay = createServer((incoming, outgoing) => {
    const headers = { ...incoming.headers, authorization: `Bearer ${token}` };
    const onward = request(`${api}/mcp?workspace=ops`, { method: incoming.method, headers }, (response) => {
      outgoing.writeHead(response.statusCode, response.headers).flushHeaders();
      response.pipe(outgoing);
    });
    incoming.pipe(onward).on("error", () => outgoing.destroy());
    outgoing.on("close", () => onward.destroy());
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${relay.address().port}/mcp`;
  const failed = [];
  for (const scenario of SCENARIOS) {
    if (!(await succeeds(node, [suite, "server", "--url", url, "--scenario", scenario], dir))) failed.push(scenario);
  }
  relay.close().closeAllConnections();
  console.log(`${SCENARIOS.length - failed.length} of ${SCENARIOS.length} scenarios passed. ${failed.join(" ")}`);
  return failed.length === 0;
});
