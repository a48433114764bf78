import * as z from "zod";
import { epochMs } from "../../records/content.js";
import type { KindDefinition } from "../../records/kinds.js";
import type { RecordKind } from "../../records/model.js";

declare module "../../records/kinds.js" {
  interface KindNames {
    decision: "listed";
  }
}

const schema = z.object({
  number: z.int(),
  decision: z.string(),
  rationale: z.string(),
  at: epochMs,
  alternatives: z.array(z.string()).optional(),
  supersedes: z.array(z.string()).optional(),
});

export const DECISION: RecordKind<z.infer<typeof schema>> = 3;

export function decisionLabel(number: number): string {
  return `DEC-${String(number).padStart(3, "0")}`;
}

export const decisionKind: KindDefinition<typeof DECISION> = {
  number: DECISION,
  name: "decision",
  noun: "a decision",
  schema,
  describe: ({ number, decision }) => ({ subject: decisionLabel(number), text: decision }),
  listing({ decision, rationale, alternatives = [], supersedes = [], at }) {
    const considered = alternatives.length > 0 ? `\nAlternatives considered: ${alternatives.join("; ")}` : "";
    return { text: `${decision}\nRationale: ${rationale}${considered}`, at, replaces: supersedes };
  },
  isListed: true,
  hasTextInFeed: true,
};
