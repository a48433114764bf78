import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import * as z from "zod";
import { FleetmemError } from "../../errors.js";
import { jsonOrText } from "../../json.js";
import type { Home } from "../../store/home.js";
import { writeWhole } from "../../store/whole-file.js";
import type { ServeOptions } from "./options.js";

// How this home last served its peers, for `serve --resume`. docs/formats.md specifies the file.

const text = z.string().optional();
const schema = z.object({
  format: z.literal(1),
  api: z.string(),
  listen: z.string(),
  advertise: text,
  allowHost: z.array(z.string()).optional(),
  tlsCert: text,
  tlsKey: text,
});

const fileOf = (home: Home): string => join(home.dir, "serve.json");

/** `bound` has the ports that were really opened. */
export function saveLastServe(home: Home, options: ServeOptions, bound: { api: string; listen: string }): void {
  const [tlsCert, tlsKey] = [options.tlsCert, options.tlsKey].map((file) => file && resolve(file));
  const { advertise, allowHost } = options;
  writeWhole(fileOf(home), JSON.stringify({ format: 1, ...bound, advertise, allowHost, tlsCert, tlsKey }));
}

export const hasServedPeers = (home: Home): boolean => existsSync(fileOf(home));

/** The flags that were given, over those of the last start that had a peer port. */
export function resumed(home: Home, given: ServeOptions): ServeOptions {
  const file = fileOf(home);
  const last = hasServedPeers(home) && schema.safeParse(jsonOrText(readFileSync(file, "utf8"))).data;
  if (last) return { ...last, ...Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)) };
  const message = `${home.dir} has no record of a start with a peer port.`;
  throw new FleetmemError("not_found", message, "Check --home, or give the flags, as in --listen 0.0.0.0:7441.");
}
