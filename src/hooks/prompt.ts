import { framed, withoutInjected } from "../features/episodes/frame.js";
import { shortened, trimmed } from "../features/episodes/turn.js";
import { tokensOf } from "../features/recall/budget.js";
import type { Recalled } from "../features/recall/operations/recall.js";
import { hasTopic } from "../features/recall/ranking/prompt.js";
import { LIMITS } from "../limits.js";
import { masked } from "../records/secrets/mask.js";
import { memoryLine } from "../workflows/preflight/item-lines.js";
import { type Hook, markOf, updateWindow, windowOf } from "./hook.js";

const TOKEN_BYTES = 4;

function lineOf(found: Recalled, maxTokens: number): string {
  const { subject, updatedBy, passage, text } = found;
  const name = found.conflicts.length > 0 ? `${subject} [in conflict]` : subject;
  const whole = passage ?? text;
  const chars = Math.floor((maxTokens * TOKEN_BYTES * whole.length) / Buffer.byteLength(whole));
  return memoryLine({ ...found, name, agent: updatedBy, text: shortened(whole, chars) });
}

async function matchesFor(hook: Hook, prompt: string): Promise<Recalled[]> {
  const { options, input } = hook;
  const also = [...options.also, (await hook.personal()) ?? []].flat();
  // An embedder on this machine may keep a log.
  const query = shortened(masked(shortened(prompt, 4 * LIMITS.promptChars)), LIMITS.promptChars);
  const asked = { query, also, unasked: true, limit: LIMITS.promptMatches };
  const { results } = await hook.call("recall", asked, { local: true });
  const { seen = [] } = windowOf(hook);
  const isKnown = (found: Recalled): boolean =>
    seen.includes(markOf(found)) || (found.session === input.session && found.updatedAt === found.at);
  return results.filter((found) => !isKnown(found) && !found.replacedBy && !found.supersededBy);
}

/** The user sends a prompt: it is noted for the episode, and the model gets its mail and what clearly bears on it. */
export async function prompt(hook: Hook): Promise<object | undefined> {
  const { input, options, format } = hook;
  const text = withoutInjected(input.prompt ?? "");
  if (text === "") return undefined;
  // A turn that the user interrupted never stopped, and this one goes on from it.
  const { asked: before, sinceMs = Date.now(), seen = [] } = windowOf(hook);
  const now = trimmed(text, LIMITS.episodeAskedChars);
  const asked = before && before !== now ? shortened(`${before} / ${now}`, LIMITS.episodeAskedChars) : now;
  updateWindow(hook, { ...(options.capture && { asked }), sinceMs: before ? sinceMs : Date.now() });

  const wrap = format.context.prompt;
  if (!wrap) return undefined;
  const isTopical = options.promptRecall && hasTopic(shortened(text, LIMITS.promptChars));
  const mail = hook.mayHaveMail() ? await (await import("./mail.js")).mailFor(hook, seen) : [];
  const found = isTopical ? await matchesFor(hook, text) : [];
  if (found.length + mail.length === 0) return undefined;
  const shown = (render: (one: Recalled) => string): string =>
    framed([...mail.map(({ line }) => line), ...found.map(render)].join("\n"));
  const overhead = tokensOf(shown((one) => lineOf({ ...one, passage: "." }, 1)));
  const share = Math.max(LIMITS.promptTokens - overhead, LIMITS.promptTokens / 4) / found.length;
  updateWindow(hook, {
    seen: [...seen, ...mail.map(({ mark }) => mark), ...found.map(markOf)].slice(-LIMITS.hookSeen),
  });
  return wrap(shown((one) => lineOf(one, share)));
}
