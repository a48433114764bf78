import * as z from "zod";
import { Call } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { operation } from "../../../call/operation.js";
import type { Uses } from "../../../call/parts.js";
import { isoTime } from "../../../clock.js";
import { FleetmemError } from "../../../errors.js";
import { LIMITS } from "../../../limits.js";
import { subjectName } from "../../../names.js";
import { allTokens, issueToken, revokeToken, type Token } from "../tokens.js";

function tokenReportSchema() {
  return z.object({
    id: z.string(),
    agent: z.string(),
    workspaces: z.array(z.string()).nullable().describe("Null for all"),
    readOnly: z.boolean(),
    about: z.string().nullable(),
    rate: z.number().describe("Requests a second"),
    createdAt: z.string(),
    expiresAt: z.string().nullable(),
    role: z.enum(["sign-in", "operator"]).optional().describe("On a dashboard's link or session"),
  });
}

export type TokenReport = z.infer<ReturnType<typeof tokenReportSchema>>;

function reportToken({ rate, createdAt, expiresAt, ...token }: Token): TokenReport {
  return {
    ...token,
    rate: rate ?? LIMITS.httpRequestsPerSec,
    createdAt: isoTime(createdAt),
    expiresAt: expiresAt === null ? null : isoTime(expiresAt),
  };
}

export const tokenCreate = operation({
  summary: "Make a bearer token for this node's HTTP API",
  access: "admin",
  keepsBlanks: true,
  input: z.strictObject({
    agent: z.string().optional().describe("The agent that its bearer acts as"),
    workspaces: z.array(z.string()).min(1).max(LIMITS.namesInGrant).optional().describe("Default: all"),
    about: z.string().optional().describe("The one subject that it may read and write"),
    readOnly: fields.flag.optional(),
    expires: fields.duration.optional().describe("Default: never"),
    rate: fields.count.optional().describe("Requests a second"),
  }),
  output: () => tokenReportSchema().extend({ token: z.string() }),
  run({ parts, caller }: Call<Uses<"clock" | "random" | "store">>, input) {
    if (input.expires === 0 || input.rate === 0) {
      throw new FleetmemError("invalid_input", "A token with no life or no rate is of no use.", "Give more than 0.");
    }
    const createdAt = parts.clock.now();
    const workspaces = input.workspaces?.map((workspace) => new Call(parts, { workspace }).workspace());
    const { secret, token } = issueToken(parts.store, parts.random, {
      agent: new Call(parts, { agent: input.agent ?? caller.agent }).agent(),
      workspaces: workspaces ? [...new Set(workspaces)] : null,
      readOnly: input.readOnly ?? false,
      about: input.about === undefined ? null : subjectName(input.about),
      rate: input.rate ?? null,
      createdAt,
      expiresAt: input.expires === undefined ? null : createdAt + input.expires,
    });
    return { token: secret, ...reportToken(token) };
  },
});

export const tokenList = operation({
  summary: "List this node's tokens, without their secrets",
  access: "admin",
  input: z.strictObject({}),
  output: () => z.object({ results: z.array(tokenReportSchema()) }),
  run: ({ parts }: Call<Uses<"store">>) => ({ results: allTokens(parts.store).map(reportToken) }),
});

export const tokenRevoke = operation({
  summary: "Revoke a token, and end its open streams",
  access: "admin",
  input: z.strictObject({ id: fields.id.describe("The token's id, or the token itself") }),
  output: tokenReportSchema,
  run: ({ parts }: Call<Uses<"store">>, input) => reportToken(revokeToken(parts.store, input.id)),
});
