import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { succeeds, withServer } from "./served.js";

const CHECKS = [
  "not_a_server_error",
  "status_code_conformance",
  "content_type_conformance",
  "response_headers_conformance",
  "response_schema_conformance",
];

/** Left to itself, a wait outlasts the tool's patience. */
const SHORT_WAITS = `
[[operations]]
include-operation-id = "wait"
parameters = { "query.timeout" = "10ms" }
phases = { coverage = { enabled = false } }
`;

const [schemathesis] = process.argv.slice(2);

await withServer(async ({ api, token, dir, memory, proposal }) => {
  // Made-up names seldom find a record, so half of the run is pointed at real ones.
  const real = `
[parameters]
"path.workspace" = "ops"
"path.path" = "active/now.md"
"path.id" = "${memory}"
"header.Idempotency-Key" = ""
"header.If-Match" = ""

[[operations]]
include-path-regex = "proposals"
parameters = { "path.id" = "${proposal}" }
`;
  const run = (config: string, phases: string) => {
    writeFileSync(join(dir, "schemathesis.toml"), config + SHORT_WAITS);
    const fixed = ["--checks", CHECKS.join(), "--phases", phases, "--seed", "1", "--max-examples", "15"];
    // The event stream never ends. /changes answers from the same operation.
    const target = [
      `${api}/openapi.json`,
      "--header",
      `Authorization: Bearer ${token}`,
      "--exclude-operation-id",
      "events",
    ];
    return succeeds(schemathesis, ["run", ...target, ...fixed], dir);
  };
  return [await run(real, "fuzzing"), await run("", "coverage,fuzzing")].every(Boolean);
});
