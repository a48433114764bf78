import assert from "node:assert/strict";
import { FleetmemError, type Memory, open } from "fleetmem";

const node = await open({ home: process.argv[2] });
const builder = node.as({ agent: "builder", workspace: "ops", session: "run-118" });
await builder.remember({ subject: "staging", text: "Staging deploys need the VPN." });
const { results } = await builder.recall({ query: "why did the deploy time out?" });
const first: Memory | undefined = results[0];
assert.match(first?.text ?? "", /VPN/);
// @ts-expect-error A result is typed, not `any`.
assert.equal(results[0]?.txet, undefined);
// @ts-expect-error So is an input.
await assert.rejects(builder.remember({ subject: "staging" }), FleetmemError);
await node.close();
