import type * as z from "zod";
import type { Call } from "./call.js";

/** One thing that a user can do. Every surface parses, calls one of these, and renders the result. */
export interface Operation<Input extends z.ZodObject = z.ZodObject, Output = unknown, Parts = unknown> {
  summary: string;
  /** `read` and `write` are for agents. `admin` is for whoever owns the home: no token or MCP client may call it. */
  access: "read" | "write" | "admin";
  /** True if it confines itself to `call.about`. Otherwise a caller that is confined to a subject is refused. */
  keepsToSubject?: boolean;
  /** True if "" must be refused, not read as left out: there, an unset shell variable would lift a restriction. */
  keepsBlanks?: boolean;
  input: Input;
  /** A function, so that only the OpenAPI document pays for building it. */
  output(): z.ZodType<NoInfer<Output>>;
  /** `Parts` is what it uses of the node. Annotate `call` to name them: without that, it gets none. */
  run(call: Call<Parts>, input: z.output<Input>): Output | Promise<Output>;
}

export function operation<Input extends z.ZodObject, Output, Parts>(
  definition: Operation<Input, Output, Parts>,
): Operation<Input, Output, Parts> {
  return definition;
}
