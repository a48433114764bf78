import * as z from "zod";
import type { Call } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { operation } from "../../../call/operation.js";
import { withPersonal } from "../../../call/personal.js";
import { LIMITS } from "../../../limits.js";
import { type ReadParts, reading } from "../../guard/reading.js";
import { readShape } from "../../guard/shapes.js";
import { latestSessions, sessionSchema } from "../sessions.js";

export const sessions = operation({
  summary: "List the latest sessions in this project, and where each stopped",
  access: "read",
  input: z.strictObject({ limit: fields.limit(10, LIMITS.sessionsListed), also: fields.also, ...fields.readFields }),
  output: () => z.object({ results: z.array(sessionSchema()), ...readShape() }),
  run(call: Call<ReadParts>, input) {
    const workspaces = withPersonal(call, input.also);
    return reading(call, workspaces, input, (nowMs) => ({
      results: latestSessions(call.parts, workspaces, input.limit, nowMs),
    }));
  },
});
