import * as z from "zod";
import type { Call } from "../../call/call.js";
import { operation } from "../../call/operation.js";
import { CHECK_NAMES, diagnosisOf } from "./check.js";
import { type DoctorParts, examine } from "./examine.js";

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
  run: async ({ parts, caller }: Call<DoctorParts>) => diagnosisOf(await examine(parts, caller.local === true)),
});
