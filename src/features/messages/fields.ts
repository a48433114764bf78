import * as fields from "../../call/fields.js";
import { LIMITS } from "../../limits.js";

export const messageFields = {
  text: fields.prose(LIMITS.messageBytes),
  to: fields.agents.optional().describe("Default: all agents, or for a reply the one that asked"),
  needsReply: fields.flag.optional().describe("Make it an open loop of each recipient, until answered or acknowledged"),
  replyTo: fields.id.optional().describe("The message that this answers"),
};
