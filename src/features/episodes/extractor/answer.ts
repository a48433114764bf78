// A model's answer is untrusted input. Only a fact's text, and numbers of what it was shown, are taken from it.
import * as z from "zod";
import { isJsonObject, parseJsonOr } from "../../../json.js";
import { LIMITS } from "../../../limits.js";
import { MASK, masked } from "../../../records/secrets/mask.js";

export interface Fact {
  text: string;
  /** Places in the list of known memories, from 0. Some may be past its end. */
  replaces: number[];
}

/** The server works, and its answer for this episode is of no use. The message never quotes the answer. */
export class BadAnswer extends Error {}

const Entry = z.union([
  z.string().transform((text) => ({ text, replaces: [] })),
  z.object({ text: z.string(), replaces: z.unknown().optional() }),
]);

/** Some servers leave out the opening tag. Thinking that never ends has no answer after it. */
function afterThinking(content: string): string {
  const last = content.split(/<\/(?:think|thinking|reasoning)>/i).at(-1) ?? "";
  return /^\s*<(?:think|thinking|reasoning)>/i.test(last) ? "" : last;
}

/** The list, from JSON that may stand in a code fence or between sentences. */
function entriesIn(text: string): unknown[] | undefined {
  const between = (opening: string, closing: string): string =>
    text.slice(text.indexOf(opening), text.lastIndexOf(closing) + 1);
  const fenced = text.split("```")[1]?.replace(/^json/i, "") ?? "";
  for (const candidate of [text, fenced, between("{", "}")]) {
    const value = parseJsonOr(candidate);
    const list = isJsonObject(value) ? value.facts : value;
    if (Array.isArray(list)) return list;
  }
  return undefined;
}

function isStorable(text: string): boolean {
  return /[\p{L}\p{N}]/u.test(text) && text.length <= LIMITS.factChars && !text.includes(MASK) && masked(text) === text;
}

function placesIn(replaces: unknown): number[] {
  const numbers = [replaces].flat().filter((item) => typeof item === "number" || typeof item === "string");
  return [...new Set(numbers.map((number) => Number(number) - 1))].filter(Number.isInteger);
}

/** A fact that is too long, or holds a credential, is left out. The others stay. */
export function factsIn(content: string): Fact[] {
  const entries = entriesIn(afterThinking(content));
  const read = entries?.flatMap((entry) => Entry.safeParse(entry).data ?? []) ?? [];
  if (!entries || (entries.length > 0 && read.length === 0))
    throw new BadAnswer("The model did not answer with a list of facts in JSON.");
  return read
    .map(({ text, replaces }) => ({
      text: text
        .replace(/[\s\p{Cc}]+/gu, " ")
        .trim()
        .toWellFormed(),
      replaces: placesIn(replaces),
    }))
    .filter(({ text }) => isStorable(text))
    .slice(0, LIMITS.factsPerEpisode);
}
