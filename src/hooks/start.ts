import { asFleetmemError } from "../errors.js";
import { framed } from "../features/episodes/frame.js";
import { tokensOf } from "../features/recall/budget.js";
import { LIMITS } from "../limits.js";
import { fitBrief } from "../workflows/preflight/brief.js";
import { excerpt } from "../workflows/preflight/markers.js";
import { type Hook, mailMarkOf, markOf, updateWindow, windowOf } from "./hook.js";
import { saveUnsaved } from "./unsaved.js";

type Wrap = (text: string) => object;

async function briefFor(hook: Hook, wrap: Wrap): Promise<object> {
  const { options, input } = hook;
  const also = [...options.also, (await hook.personal()) ?? []].flat();
  const brief = await hook.call("brief", { ...options.brief, ...(also.length > 0 && { also }) });
  let fitted = fitBrief(brief, "tool");
  const bytes = (): number => hook.bytesOf(wrap(framed(fitted.text)));
  // The frame and escapes make the printed bytes more than the budget counted.
  for (let budget = brief.budget; bytes() > LIMITS.hookBytes; ) {
    budget = Math.floor(Math.min(budget, tokensOf(fitted.text)) * (LIMITS.hookBytes / bytes()));
    fitted = fitBrief({ ...brief, budget }, "tool");
  }
  const { documents, decisions, pinned, personal = [], memories } = fitted;
  const { tasks = [], messages = [] } = fitted;
  const owed = fitted.openLoops.flatMap(({ kind, ref }) => (kind === "reply" ? { id: ref } : []));
  const shown = [...documents, ...decisions, ...pinned, ...personal, ...memories].map(markOf);
  shown.push(...[...tasks, ...messages, ...owed].map(mailMarkOf));
  updateWindow(hook, { seen: [...new Set([...((input.isResumed && windowOf(hook).seen) || []), ...shown])] });
  return wrap(framed(fitted.text));
}

/** The model is told, so that it does not take an empty memory for a true one. */
async function failureFor(hook: Hook, wrap: Wrap, error: unknown): Promise<object> {
  hook.failed(error);
  const { message, hint, code } = asFleetmemError(error);
  const failure = `Shared memory (fleetmem) could not be read for this session. ${excerpt(message)} ${excerpt(hint)}`;
  const { dir, author } = hook.options.brief as Record<string, unknown>;
  const scan = () => hook.call("preflight", { dir, author }, { workspace: undefined }).catch(() => undefined);
  const preflight = code === "storage_failed" ? undefined : await scan();
  const both = wrap(`${framed(preflight?.text ?? "")}\n\n${failure}`);
  return preflight && hook.bytesOf(both) <= LIMITS.hookBytes ? both : wrap(failure);
}

/** A session starts, resumes or is compacted: the model gets the brief. */
export async function start(hook: Hook): Promise<object | undefined> {
  const wrap = hook.format.context.start;
  if (!wrap) return undefined;
  await saveUnsaved(hook).catch(hook.failed);
  const answer = await briefFor(hook, wrap).catch((error) => failureFor(hook, wrap, error));
  hook.notes.sweep(Date.now());
  return answer;
}
