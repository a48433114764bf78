// OpenCode has no hook commands. It loads this file as a plugin, which runs the same hooks as other clients do.
import { execFile } from "node:child_process";

interface Answer {
  hookSpecificOutput?: { additionalContext?: string };
  reason?: string;
}

interface Part {
  id: string;
  type: string;
  text?: string;
  synthetic?: boolean;
}

interface OfSession {
  sessionID?: string;
}

interface Session {
  brief?: Promise<string | undefined> | undefined;
  answer?: string | undefined;
  isBusy?: boolean;
  isSubagent?: boolean;
  /** An idle session cannot be made to go on, so the reminder comes with the next prompt. */
  reminder?: string | undefined;
}

const TIMEOUT_MS = 10_000;

/** `command` is that of the start hook. */
export async function fleetmem({ directory }: { directory: string }, options: { command: string[] }): Promise<object> {
  const [program = "", ...args] = options.command;
  const sessions = new Map<string, Session>();
  const stops = new Set<Promise<unknown>>();
  const sessionOf = (id = ""): Session => sessions.get(id) ?? (sessions.set(id, {}).get(id) as Session);

  const run = (moment: string, id: string | undefined, input: object): Promise<Answer> =>
    new Promise((resolve) => {
      const argv = args.with(args.indexOf("hook") + 1, moment);
      const child = execFile(program, argv, { timeout: TIMEOUT_MS, windowsHide: true }, (error, stdout) =>
        resolve(error || !stdout.startsWith("{") ? {} : JSON.parse(stdout)),
      );
      child.stdin?.on("error", () => {}).end(JSON.stringify({ session_id: id, cwd: directory, ...input }));
    });
  const contextOf = async (...call: Parameters<typeof run>): Promise<string | undefined> =>
    (await run(...call)).hookSpecificOutput?.additionalContext;
  const briefOf = (id: string | undefined): Promise<string | undefined> =>
    (sessionOf(id).brief ??= contextOf("start", id, {}));

  return {
    async "chat.message"({ sessionID }: OfSession, { message, parts }: { message: { id: string }; parts: Part[] }) {
      const session = sessionOf(sessionID);
      if (session.isSubagent) return;
      await Promise.all([briefOf(sessionID), ...stops]);
      const prompt = parts.flatMap((part) => (part.type === "text" && !part.synthetic ? part.text : [])).join("\n");
      const text = [await contextOf("prompt", sessionID, { prompt }), session.reminder].filter(Boolean).join("\n\n");
      Object.assign(session, { isBusy: true, answer: undefined, reminder: undefined });
      const place = { id: `${parts.at(-1)?.id}0`, sessionID, messageID: message.id };
      if (text) parts.push({ ...place, type: "text", text, synthetic: true });
    },
    async "experimental.chat.system.transform"({ sessionID }: OfSession, { system }: { system: string[] }) {
      const brief = sessionID && !sessionOf(sessionID).isSubagent && (await briefOf(sessionID));
      if (brief) system.push(brief);
    },
    async "experimental.text.complete"({ sessionID }: OfSession, { text }: { text: string }) {
      sessionOf(sessionID).answer = text;
    },
    // One server serves every session of the process.
    async "tool.execute.before"({ tool, sessionID }: OfSession & { tool: string }, { args: sent }: { args?: object }) {
      if (tool.startsWith("fleetmem_") && sent) Object.assign(sent, { _session: sessionID });
    },
    async event({ event }: { event: { type: string; properties: OfSession & { info?: { parentID?: string } } } }) {
      if (!event.type.startsWith("session.")) return;
      const { sessionID, info } = event.properties;
      const session = sessionOf(sessionID);
      if (event.type === "session.created") session.isSubagent = Boolean(info?.parentID);
      if (event.type === "session.compacted") session.brief = undefined;
      if (event.type !== "session.idle" || !session.isBusy) return;
      session.isBusy = false;
      const stop = run("stop", sessionID, { last_assistant_message: session.answer }).then(({ reason }) => {
        session.reminder = reason;
        stops.delete(stop);
      });
      stops.add(stop);
    },
    // `opencode run` ends as soon as the session is idle.
    dispose: () => Promise.all(stops),
  };
}
