import * as z from "zod";
import type { KindDefinition } from "../../records/kinds.js";
import type { RecordKind } from "../../records/model.js";

declare module "../../records/kinds.js" {
  interface KindNames {
    settings: "unlisted";
  }
}

const schema = z.object({ governor: z.string().optional(), deciders: z.array(z.string()).optional() });

export const SETTINGS: RecordKind<z.infer<typeof schema>> = 5;

export const settingsKind: KindDefinition<typeof SETTINGS> = {
  number: SETTINGS,
  name: "settings",
  noun: "the workspace's settings",
  schema,
  describe: () => ({ subject: null, text: null }),
};
