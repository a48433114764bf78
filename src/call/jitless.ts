import { config } from "zod";

/** Compiling a schema pays only over many calls. This holds for the schemas that are made from now on. */
export function stopCompilingSchemas(): void {
  config({ jitless: true });
}
