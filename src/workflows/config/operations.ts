import { posix } from "node:path";
import * as z from "zod";
import type { Call } from "../../call/call.js";
import * as fields from "../../call/fields.js";
import { operation } from "../../call/operation.js";
import type { Uses } from "../../call/parts.js";
import { absolutePath, clearable, type Option, type Options, parseSetting } from "../../call/setting.js";
import { formatDuration } from "../../call/times.js";
import { FleetmemError } from "../../errors.js";
import { EXTRACTOR_OPTIONS } from "../../features/episodes/extractor/options.js";
import type { ExtractorParts } from "../../features/episodes/extractor/parts.js";
import { type SetupParts, setBackupDir } from "../../features/maintenance/backups/setup.js";
import { EMBEDDING_OPTIONS } from "../../features/recall/embeddings/settings.js";
import { LIMITS } from "../../limits.js";
import { type Settings, saveSetting, setting } from "../../store/settings.js";
import { parseAddress } from "../../sync/transports/address.js";
import { readAuthorities } from "../../sync/transports/authorities.js";
import { isRelativeFolder } from "../preflight/repository.js";

type ConfigParts = SetupParts & ExtractorParts & Uses<"links">;

const OPTIONS: Options<ConfigParts> = {
  retention: {
    summary: "How long superseded and forgotten text is kept, and how long a node may be away before it reseeds",
    schema: fields.duration,
    show: formatDuration,
  },
  "retention.expired": {
    summary: "What becomes of an expired memory's text on this node: keep, or collect after the retention window",
    schema: z.enum(["keep", "collect"]),
  },
  "quorum.writes": {
    summary: "How many nodes, this one included, must have a write before it is confirmed",
    schema: fields.count.refine((writes) => writes >= 1, { error: "must be 1 or more" }),
  },
  "quorum.peers": {
    summary: "The addresses of the other members of the quorum",
    schema: fields
      .names(LIMITS.quorumPeers, LIMITS.keyChars)
      .transform((peers) => [...new Set(peers.map((peer) => parseAddress(peer).url))]),
    // Scripts give every member the same list. Counted twice, this node would wait for a peer that cannot answer.
    save({ links, store }, peers) {
      links.setQuorumPeers(peers.filter((peer) => peer !== setting(store, "served")?.address));
      return [];
    },
  },
  "sync.background": {
    summary:
      "Whether a command leaves the rest of its sync, and the extractor's work, to a short-lived background process",
    schema: fields.flag,
  },
  "sync.ca": {
    summary: "A PEM file of the certificate authorities that links trust, in place of the public ones; or none",
    schema: clearable(absolutePath),
    save({ store }, file) {
      if (file !== null) readAuthorities(file);
      saveSetting(store, "sync.ca", file);
      return [];
    },
  },
  "vault.grace": {
    summary: "How long a vault's replaced files stay, and lost ones are waited for. Longer than its copier ever lags",
    schema: fields.duration,
    show: formatDuration,
  },
  "preflight.folders": {
    summary: "The folders of a repository in which the preflight looks for commits and markers",
    schema: fields
      .names(LIMITS.preflightFolders, LIMITS.keyChars)
      .refine((folders) => folders.every(isRelativeFolder), { error: "must be paths inside the repository" })
      .transform((folders) => [...new Set(folders.map((folder) => posix.normalize(folder).replace(/\/$/, "")))]),
  },
  ...EMBEDDING_OPTIONS,
  ...EXTRACTOR_OPTIONS,
  "backup.dir": {
    summary: "A folder for scheduled backups, which nodes may share; none turns them off",
    schema: clearable(absolutePath),
    save: setBackupDir,
  },
  "backup.every": {
    summary: "How often a backup is made, if anything has changed",
    schema: fields.duration.refine((ms) => ms >= LIMITS.backupEveryMinMs, { error: "must be 1s or more" }),
    show: formatDuration,
  },
  "backup.keep": {
    summary: "How many backups are kept",
    schema: fields.count.refine((kept) => kept >= 1, { error: "must be 1 or more" }),
  },
};

const entrySchema = () =>
  z.object({
    key: z.string(),
    value: z.unknown(),
    summary: z.string(),
    /** After a change: what its user must know. */
    warnings: z.array(z.string()).optional(),
  });
type ConfigEntry = z.infer<ReturnType<typeof entrySchema>>;

function optionOf(key: string): Option<unknown, ConfigParts> {
  if (Object.hasOwn(OPTIONS, key)) return OPTIONS[key as keyof Settings] as Option<unknown, ConfigParts>;
  throw new FleetmemError(
    "invalid_input",
    `There is no setting "${key}".`,
    `The settings are: ${Object.keys(OPTIONS).join(", ")}.`,
  );
}

/** A stored value as users see it. */
export function configEntry(key: string, value: unknown): ConfigEntry {
  const { summary, show } = optionOf(key);
  return { key, value: show ? show(value) : value, summary };
}

function entryOf({ store }: ConfigParts, key: string): ConfigEntry {
  return configEntry(key, setting(store, key as keyof Settings));
}

/** What would be stored for what a user typed. */
export function settingValue<Key extends keyof Settings>(key: Key, typed: unknown): Settings[Key] {
  return parseSetting(key, optionOf(key), typed);
}

/** Sets several settings at once, or none. Returns warnings. */
export function configure(parts: ConfigParts, typed: Record<string, unknown>): string[] {
  const warnings: string[] = [];
  parts.store.write(() => {
    for (const [key, given] of Object.entries(typed)) {
      const { save } = optionOf(key);
      const value = settingValue(key as keyof Settings, given);
      if (save) warnings.push(...save(parts, value));
      else saveSetting(parts.store, key as keyof Settings, value as never);
    }
    const writes = setting(parts.store, "quorum.writes");
    const size = setting(parts.store, "quorum.peers").length + 1;
    if (writes > size) {
      throw new FleetmemError(
        "invalid_input",
        `A quorum of ${writes} writes needs ${writes - 1} or more peers, and there would be ${size - 1}.`,
        "Set quorum.peers before raising quorum.writes, and lower quorum.writes before removing peers.",
      );
    }
  });
  return warnings;
}

export const configGet = operation({
  summary: "Show one setting",
  access: "admin",
  input: z.strictObject({ key: z.string() }),
  output: entrySchema,
  run: ({ parts }: Call<ConfigParts>, { key }) => entryOf(parts, key),
});

export const configSet = operation({
  summary: "Change one setting, for every process on this node",
  access: "admin",
  input: z.strictObject({
    key: z.string(),
    value: z.union([z.string(), z.number(), z.boolean(), z.array(z.string())]),
  }),
  output: entrySchema,
  run({ parts }: Call<ConfigParts>, { key, value }) {
    const warnings = configure(parts, { [key]: value });
    return { ...entryOf(parts, key), ...(warnings.length > 0 && { warnings }) };
  },
});

export const configList = operation({
  summary: "Show every setting",
  access: "admin",
  input: z.strictObject({}),
  output: () => z.object({ results: z.array(entrySchema()) }),
  run: ({ parts }: Call<ConfigParts>) => ({ results: Object.keys(OPTIONS).map((key) => entryOf(parts, key)) }),
});
