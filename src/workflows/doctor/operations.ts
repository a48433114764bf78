import * as z from "zod";
import type { Call } from "../../call/call.js";
import { operation } from "../../call/operation.js";
import { diagnosisOf, diagnosisSchema } from "./check.js";
import { type DoctorParts, examine } from "./examine.js";

export const doctor = operation({
  summary: "Check this node's files, clock, links, quorum, embedder and backups, and say how to mend what fails",
  access: "admin",
  input: z.strictObject({}),
  output: diagnosisSchema,
  run: async ({ parts, caller }: Call<DoctorParts>) => diagnosisOf(await examine(parts, caller.local === true)),
});
