import type { KindDefinition } from "../records/kinds.js";
import type { Address } from "./route.js";

/** What a feature or a workflow adds to the product. src/registry.ts names each one. */
export interface Feature {
  kinds?: readonly KindDefinition[];
  /**
   * By public name. `load` gives the module that exports the operation under that name, so that a command loads only
   * what it calls. Every operation has a route, except those for the owner of the node.
   */
  operations: Record<string, { load(): Promise<object>; route?: Address }>;
}
