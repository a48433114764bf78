import type { Declaration, ParameterTable } from "./declaration.js";

/** Every command accepts these, so that a script can pass one set of flags to all. */
export const GENERAL = {
  "--home <dir>": "The node's folder (FLEETMEM_HOME; default: ~/.fleetmem)",
  "--store <url>": "The postgres:// database of a hub whose key is in the home (FLEETMEM_STORE)",
  "--local": "Stay off the network",
  "--json": "Print one JSON value, errors included",
} satisfies ParameterTable;

export const IDENTITY = {
  "--agent <name>": "Who is acting (FLEETMEM_AGENT)",
  "--workspace <name>": 'Where; "auto" names it after the git repository (FLEETMEM_WORKSPACE)',
  "--session <name>": "The run or conversation (FLEETMEM_SESSION)",
  "--subject <name>": "Who or what a new memory is about (FLEETMEM_SUBJECT)",
} satisfies ParameterTable;

export const SHARED = { ...IDENTITY, ...GENERAL };

export const BY_KIND: Record<Declaration["kind"], ParameterTable> = {
  read: {
    "--fresh": "First catch up with the fleet, so that every confirmed write is seen",
    "--purpose <text>": "What a fresh read is for; kept if it has to use stale data",
  },
  write: { "--key <key>": "An idempotency key: a repeat returns the first result" },
  node: {},
};

/** For writes that store text. */
export const ALLOW_SECRET = {
  "--allow-secret": "Store it even if it looks like a credential",
} satisfies ParameterTable;

export const ALSO = {
  "--also <workspace>": { help: "Read this workspace too", repeats: true },
} satisfies ParameterTable;

/** For `setup`, and the hooks that it installs. */
export const HOOK_SWITCHES = {
  "--no-capture": "Store no episodes of what was asked and answered",
  "--no-prompt-recall": "Add no memories to prompts",
  "--no-reminder": "Never ask the agent to remember what it has learnt",
} satisfies ParameterTable;

export const FILTERS = {
  "--about <subject>": "Only this subject",
  "--by <agent>": "Only what this agent wrote",
  "--tag <tag>": { help: "Only with this tag", repeats: "commas" },
  "--kind <kind>": "Only a memory, episode, decision, document or task",
  "--in-session <session>": "Only what was written in this session",
  "--since <time>": "From this time, or this long ago (7d)",
  "--until <time>": "Up to this time, or this long ago",
  "--pinned": "Only pinned memories",
} satisfies ParameterTable;

export const MEMORY_FIELDS = {
  "--tag <tag>": { help: "A label to filter by", field: "tags", repeats: "commas" },
  "--pin": "Always show it in the brief",
  "--at <time>": "When it happened (default: now)",
  "--expires <duration>": "Hide it from reads after this long, such as 30d",
  "--replaces <id>": { help: "A memory that this one makes outdated", repeats: "commas" },
  "--meta <json>": { help: "A JSON object to keep with it", stdin: "text" },
} satisfies ParameterTable;

export const CLAIM_OPTIONS = {
  "--lease <duration>": "How long the claim holds without a renewal (default: 5m; at most 30m)",
  "--tag <tag>": { help: "Only tasks with this tag", repeats: "commas" },
  "--this-node": "For a workspace in a vault, which has no voters: the claim holds on this node alone",
} satisfies ParameterTable;

export const RECORD_ID = { "<id>": "A record's id, or a unique start of it" } satisfies ParameterTable;
