import type { Command } from "./command.js";

export type Loader = () => Promise<Command>;

/** Every command, under its heading in the help. A command's code loads only when it runs. */
export const SECTIONS: Record<string, Record<string, Loader>> = {
  Memories: {
    remember: async () => (await import("./commands/remember.js")).remember,
    recall: async () => (await import("./commands/recall.js")).recall,
    list: async () => (await import("./commands/list.js")).list,
    get: async () => (await import("./commands/get.js")).get,
    history: async () => (await import("./commands/history.js")).history,
    revise: async () => (await import("./commands/revise.js")).revise,
    forget: async () => (await import("./commands/forget.js")).forget,
    restore: async () => (await import("./commands/restore.js")).restore,
    "workspace list": async () => (await import("./commands/workspace.js")).list,
    "workspace set": async () => (await import("./commands/workspace.js")).set,
    import: async () => (await import("./commands/import.js")).importCommand,
    export: async () => (await import("./commands/export.js")).exportCommand,
  },
  "Shared state and decisions": {
    "state init": async () => (await import("./commands/state-init.js")).init,
    "state list": async () => (await import("./commands/state-read.js")).list,
    "state read": async () => (await import("./commands/state-read.js")).read,
    "state write": async () => (await import("./commands/state-write.js")).write,
    "state append": async () => (await import("./commands/state-write.js")).append,
    "state propose": async () => (await import("./commands/state-write.js")).propose,
    "state accept": async () => (await import("./commands/state-write.js")).accept,
    "state decline": async () => (await import("./commands/state-write.js")).decline,
    "state resolve": async () => (await import("./commands/state-write.js")).resolve,
    "state transfer": async () => (await import("./commands/state-write.js")).transfer,
    "state delete": async () => (await import("./commands/state-write.js")).remove,
    "state history": async () => (await import("./commands/state-read.js")).history,
    "state mirror": async () => (await import("./commands/state-mirror.js")).mirror,
    decide: async () => (await import("./commands/decisions.js")).decide,
    decisions: async () => (await import("./commands/decisions.js")).decisions,
    "write-back": async () => (await import("./commands/write-back.js")).writeBack,
  },
  "Guard and preflight": {
    preflight: async () => (await import("./commands/preflight.js")).preflight,
    brief: async () => (await import("./commands/preflight.js")).brief,
    obligations: async () => (await import("./commands/obligations.js")).obligations,
    "obligations reconcile": async () => (await import("./commands/obligations.js")).reconcile,
    "policy show": async () => (await import("./commands/policy.js")).show,
    "policy set": async () => (await import("./commands/policy.js")).set,
    "policy clear": async () => (await import("./commands/policy.js")).clear,
    "guard evaluate": async () => (await import("./commands/guard.js")).evaluate,
  },
  "Agents and applications": {
    setup: async () => (await import("./commands/setup.js")).setup,
    mcp: async () => (await import("./commands/mcp.js")).mcp,
    completion: async () => (await import("./commands/completion.js")).completion,
    "token create": async () => (await import("./commands/token.js")).tokenCreate,
    "token list": async () => (await import("./commands/token.js")).tokenList,
    "token revoke": async () => (await import("./commands/token.js")).tokenRevoke,
  },
  Fleet: {
    serve: async () => (await import("./commands/serve.js")).serve,
    "service install": async () => (await import("./commands/service.js")).install,
    "service status": async () => (await import("./commands/service.js")).status,
    "service remove": async () => (await import("./commands/service.js")).remove,
    status: async () => (await import("./commands/status.js")).status,
    dashboard: async () => (await import("./commands/dashboard.js")).dashboard,
    doctor: async () => (await import("./commands/doctor.js")).doctor,
    sync: async () => (await import("./commands/sync.js")).sync,
    invite: async () => (await import("./commands/invite.js")).invite,
    join: async () => (await import("./commands/join.js")).join,
    members: async () => (await import("./commands/members.js")).members,
    revoke: async () => (await import("./commands/revoke.js")).revoke,
    "link list": async () => (await import("./commands/link.js")).list,
    "link add": async () => (await import("./commands/link.js")).add,
    "link remove": async () => (await import("./commands/link.js")).remove,
    "link move": async () => (await import("./commands/link.js")).move,
    "embeddings on": async () => (await import("./commands/embeddings.js")).on,
    "embeddings off": async () => (await import("./commands/embeddings.js")).off,
    "embeddings run": async () => (await import("./commands/embeddings.js")).run,
    "store copy": async () => (await import("./commands/store.js")).copy,
    "config list": async () => (await import("./commands/config.js")).list,
    "config get": async () => (await import("./commands/config.js")).get,
    "config set": async () => (await import("./commands/config.js")).set,
  },
  "Upkeep and recovery": {
    gc: async () => (await import("./commands/gc.js")).gc,
    "snapshot create": async () => (await import("./commands/snapshot.js")).create,
    "snapshot list": async () => (await import("./commands/snapshot.js")).list,
    "snapshot restore": async () => (await import("./commands/snapshot.js")).restore,
    reseed: async () => (await import("./commands/reseed.js")).reseed,
    refound: async () => (await import("./commands/refound.js")).refound,
    rebuild: async () => (await import("./commands/rebuild.js")).rebuild,
    "key export": async () => (await import("./commands/key.js")).exportKey,
    audit: async () => (await import("./commands/audit.js")).audit,
    verify: async () => (await import("./commands/verify.js")).verify,
  },
};

export const COMMANDS: ReadonlyMap<string, Loader> = new Map(Object.values(SECTIONS).flatMap(Object.entries));

/** The commands that start with these words, such as `link add` and `link list` for "link". */
export function commandsUnder(words: string): string[] {
  return [...COMMANDS.keys()].filter((name) => words === "" || name.startsWith(`${words} `));
}
