import * as z from "zod";
import { CHECK_NAMES, diagnosisOf } from "../doctor/check.js";
import { examine } from "../doctor/examine.js";
import { operation } from "./operation.js";

export const doctor = operation({
  summary: "Check this node's files, clock, links, quorum, embedder and backups, and say how to mend what fails",
  access: "admin",
  input: z.strictObject({}),
  output: () =>
    z.object({
      ok: z.boolean(),
      checks: z.array(
        z.object({ name: z.enum(CHECK_NAMES), ok: z.boolean(), message: z.string(), fix: z.string().nullable() }),
      ),
    }),
  run: async ({ parts, caller }) => diagnosisOf(await examine(parts, caller.local === true)),
});
