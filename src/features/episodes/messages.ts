// Chat messages, as applications hand them to a model or to mem0, and the turns that they make.
import * as z from "zod";
import * as fields from "../../call/fields.js";
import { isJsonObject } from "../../json.js";
import { LIMITS } from "../../limits.js";
import { withoutInjected } from "./frame.js";
import type { Turn } from "./turn.js";

const ROLES = ["user", "assistant", "system", "developer", "tool", "function"] as const;
/** LangChain's and Gemini's names. */
const ROLE_ALIASES = new Map([
  ["human", "user"],
  ["ai", "assistant"],
  ["model", "assistant"],
]);
/** Other parts are images, reasoning, and tools' calls and results. */
const TEXT_PARTS: readonly unknown[] = [undefined, "text", "input_text", "output_text"];

type Part = string | object;

/** Further fields, such as `tool_calls`, are allowed and not read. */
export interface ChatMessage {
  role: string;
  content?: Part | readonly Part[] | null | undefined;
}

function textOfPart(part: unknown): string {
  if (typeof part === "string") return part;
  return isJsonObject(part) && TEXT_PARTS.includes(part.type) && typeof part.text === "string" ? part.text : "";
}

function plainMessage(given: unknown): unknown {
  if (typeof given === "string") return { role: "user", content: given };
  if (!isJsonObject(given)) return given;
  const { content } = given;
  const typed = typeof given.role === "string" ? given.role.trim().toLowerCase() : "";
  const role = ROLE_ALIASES.get(typed) ?? typed;
  // An assistant that calls a tool may have no content. If a user has none, the field was misnamed.
  const isParts = typeof content === "object" || (content === undefined && role !== "user");
  return { role, content: isParts ? [content].flat().map(textOfPart).join("\n") : content };
}

const messageSchema = z.object({ role: z.enum(ROLES), content: z.string() });

export type Message = z.output<typeof messageSchema>;

export const messagesField = fields.loose<
  string | ChatMessage | readonly (string | ChatMessage)[],
  z.ZodArray<typeof messageSchema>
>(
  (given) => (given === undefined ? given : [given].flat().map(plainMessage)),
  z.array(messageSchema).max(LIMITS.captureMessages),
);

/** The messages of each turn: what the user said, and all that was answered before the user spoke again. */
export function byTurn(messages: readonly Message[]): Message[][] {
  const turns: Message[][] = [];
  for (const { role, content: given } of messages) {
    const content = role === "user" || role === "assistant" ? withoutInjected(given) : "";
    if (content === "") continue;
    const last = turns.at(-1);
    if (!last || (role === "user" && last.at(-1)?.role === "assistant")) turns.push([{ role, content }]);
    else last.push({ role, content });
  }
  return turns;
}

export function turnFrom(messages: readonly Message[]): Turn {
  const saidBy = (speaker: Message["role"]): string =>
    messages.flatMap(({ role, content }) => (role === speaker ? content : [])).join("\n");
  return { asked: saidBy("user"), answered: saidBy("assistant") };
}
