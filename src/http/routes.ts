import type { Address } from "../call/route.js";
import { addressOf, OPERATION_NAMES, type OperationName } from "../catalog.js";

export interface Route extends Address {
  operation: OperationName;
}

export const ROUTES: readonly Route[] = OPERATION_NAMES.flatMap((operation) => {
  const address = addressOf(operation);
  return address ? { ...address, operation } : [];
});

/** In Hono's spelling. A document's path may have slashes. */
export function patternOf(path: string): string {
  return path.replace(/\{(\w+)\}/g, (_, name) => (name === "path" ? ":path{.+}" : `:${name}`));
}
