import * as z from "zod";
import * as fields from "../../call/fields.js";
import { LIMITS } from "../../limits.js";

// Inputs that the operations on documents have in common.

export const path = z.string().describe("A document's path, such as active/now.md");
export const text = fields.text(LIMITS.documentTextBytes).describe("The whole text, in Markdown");
export const base = z.string().trim().max(LIMITS.nameChars).optional().describe("The version that you read");
export const owner = z.string().optional().describe("The agent that owns it; default for a new one: its writer");
export const open = fields.flag.optional().describe("Let anyone append to it");
export const edit = { path, text, base, owner, open };
