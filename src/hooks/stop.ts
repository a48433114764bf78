import { closeSync, openSync, readSync } from "node:fs";
import { isoTime } from "../clock.js";
import { asFleetmemError } from "../errors.js";
import { reminder, withoutInjected } from "../features/episodes/frame.js";
import { lastTurnIn, type RecordedTurn } from "../features/episodes/transcripts/last-turn.js";
import { episodeText, filesWithin, storable, type Turn, trimmed } from "../features/episodes/turn.js";
import { branchOf, checkoutAround } from "../git.js";
import { LIMITS } from "../limits.js";
import { changedFiles } from "./changed-files.js";
import { type Hook, updateWindow, windowOf } from "./hook.js";
import type { Window } from "./notes.js";
import { saveUnsaved } from "./unsaved.js";

/** A session has done real work once it has changed a file, or a turn has called so many tools, or it has had so many turns. */
const REAL_WORK = { tools: 5, turns: 6 };
const REMEMBERING = /(?:^|fleetmem_+)(?:remember|write_back|decide|revise)$/;

/** The transcript's last turn, unless the client has yet to write this one. */
function recordedTurn({ input, format, failed }: Hook, asked: string): RecordedTurn | undefined {
  if (!input.transcript || !format.transcript) return undefined;
  try {
    const turn = lastTurnIn(input.transcript, format.transcript, asked ? LIMITS.hookTailBytes : LIMITS.hookSearchBytes);
    const isOther = asked && turn?.asked && !asked.endsWith(trimmed(turn.asked, LIMITS.episodeAskedChars).slice(-40));
    return isOther ? undefined : turn;
  } catch (error) {
    return void failed(error);
  }
}

async function endedTurn(hook: Hook, window: Window): Promise<{ turn: Turn; tools: string[] }> {
  const { input } = hook;
  const asked = window.asked ?? trimmed(withoutInjected(input.prompt ?? ""), LIMITS.episodeAskedChars);
  const recorded = recordedTurn(hook, asked);
  const checkout = checkoutAround(".");
  const changed = checkout ? changedFiles(checkout, window.sinceMs ?? recorded?.atMs) : [];
  // Git runs meanwhile. A failure to open shows when the episode is stored.
  if (hook.options.capture) await hook.open().catch(() => {});
  const written = filesWithin(checkout?.top ?? ".", recorded?.files ?? []);
  const turn = storable({
    asked: asked || (recorded?.asked ?? ""),
    answered: withoutInjected(input.answer ?? window.answered ?? recorded?.answered ?? ""),
    branch: checkout ? branchOf(checkout) : recorded?.branch,
    files: [...written, ...(await changed)],
  });
  return { turn, tools: recorded?.tools ?? [] };
}

async function store(hook: Hook, turn: Turn): Promise<void> {
  const { agent, workspace, session = "" } = await hook.caller();
  const episode = { ...turn, personal: await hook.personal().catch(() => undefined), at: isoTime(Date.now()) };
  try {
    await hook.call("episodeAdd", episode);
  } catch (error) {
    const note = { caller: { agent, workspace, session }, episode };
    if (asFleetmemError(error).code === "storage_failed") hook.notes.set("unsaved", session + episodeText(turn), note);
    throw error;
  }
  await saveUnsaved(hook);
}

async function hasRemembered(hook: Hook, { startedAt = Date.now() }: Window): Promise<boolean> {
  const { agent, workspace, session } = await hook.caller();
  const own = hook.format.sharesSession ? { inSession: session } : { by: agent, since: isoTime(startedAt) };
  for (const name of new Set([workspace, await hook.personal()].flatMap((one) => one ?? []))) {
    for (const kind of ["memory", "decision"]) {
      const { total } = await hook.call("list", { ...own, kind, limit: 1 }, { workspace: name, local: true });
      if (total > 0) return true;
    }
  }
  return false;
}

/** As with `claude -p` and `codex exec`. Codex says so at the top of its transcript. */
function isUnattended({ client, input }: Hook): boolean {
  if (client === "claude-code") return process.env.CLAUDE_CODE_SESSION_ATTENDED === "0";
  if (client !== "codex" || !input.transcript) return false;
  try {
    const [descriptor, head] = [openSync(input.transcript, "r"), Buffer.alloc(4096)];
    readSync(descriptor, head);
    closeSync(descriptor);
    return head.includes('"source":"exec"');
  } catch {
    return false;
  }
}

/** A turn ends: it becomes an episode, and once a session the agent may be asked to remember what it has learnt. */
export async function stop(hook: Hook): Promise<object | undefined> {
  const { input, options } = hook;
  const window = windowOf(hook);
  if (input.isOnlyAnswer) {
    const answered = trimmed(withoutInjected(input.answer ?? ""), LIMITS.episodeAnsweredChars);
    if (options.capture) updateWindow(hook, { answered });
    return undefined;
  }
  const turns = (window.turns ?? 0) + 1;
  const ended = { asked: undefined, answered: undefined, sinceMs: Date.now(), turns };
  // The answer to the reminder is no turn of the user's.
  if (window.reminder === "sent") updateWindow(hook, { ...ended, reminder: "done" });
  if (window.reminder === "sent" && input.isContinued) return undefined;

  const { turn, tools } = await endedTurn(hook, window);
  updateWindow(hook, ended);
  if (options.capture) await store(hook, turn);
  if (!options.reminder || window.reminder || input.isContinued) return undefined;
  const hasCalled = tools.some((name) => REMEMBERING.test(name));
  const hasWorked = Boolean(turn.files?.length) || tools.length >= REAL_WORK.tools || turns >= REAL_WORK.turns;
  if (!hasCalled && !hasWorked) return undefined;
  if (hasCalled || (await hasRemembered(hook, window))) return void updateWindow(hook, { reminder: "done" });
  // Unless it is on record that the reminder was sent, it might be sent for ever.
  return updateWindow(hook, { reminder: "sent" }) ? hook.format.goOn(reminder(isUnattended(hook))) : undefined;
}
