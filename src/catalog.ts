import type * as z from "zod";
import type { Call, Caller } from "./call/call.js";
import type { Feature } from "./call/feature.js";
import type { Operation } from "./call/operation.js";
import type { Address } from "./call/route.js";
import { invariant } from "./errors.js";
import { registerKinds } from "./records/kinds.js";
import * as registry from "./registry.js";

const FEATURES: readonly Feature[] = Object.values(registry);
registerKinds(FEATURES.flatMap(({ kinds = [] }) => kinds));
const ENTRIES = new Map(FEATURES.flatMap(({ operations }) => Object.entries(operations)));

type Tables = (typeof registry)[keyof typeof registry]["operations"];
type NamesIn<Table> = Table extends unknown ? keyof Table : never;
type Exported<Table, Name extends string> =
  Table extends Record<Name, { load(): Promise<Record<Name, infer Export>> }> ? Export : never;

export type OperationName = NamesIn<Tables>;
export type OperationOf<Name extends OperationName> = { [Each in OperationName]: Exported<Tables, Each> }[Name];

export type InputOf<Name extends OperationName> =
  OperationOf<Name> extends { input: infer Input } ? z.input<Input> : never;
export type ParsedInputOf<Name extends OperationName> =
  OperationOf<Name> extends { input: infer Input } ? z.output<Input> : never;
export type OutputOf<Name extends OperationName> =
  OperationOf<Name> extends { output(): z.ZodType<infer Output> } ? Output : never;

type UsersOfParts<Each> = Each extends { run(call: Call<infer Parts>, input: never): unknown }
  ? (parts: Parts) => void
  : never;

/** All the parts that operations say they use. */
export type UsedParts = UsersOfParts<OperationOf<OperationName>> extends (parts: infer All) => void ? All : never;

/** Where a surface sends its calls: a node in this process, or another node's API. */
export interface Backend {
  /** `input` is whatever the user sent; the operation validates it. Rejects with a FleetmemError and nothing else. */
  call<Name extends OperationName>(name: Name, input: unknown, caller: Caller): Promise<OutputOf<Name>>;
  close(): Promise<void>;
}

export const OPERATION_NAMES = [...ENTRIES.keys()] as OperationName[];

export function isOperationName(name: string): name is OperationName {
  return ENTRIES.has(name);
}

export function addressOf(name: OperationName): Address | undefined {
  return ENTRIES.get(name)?.route;
}

const loaded = new Map<OperationName, Operation>();

export async function loadOperation(name: OperationName): Promise<Operation> {
  const entry = ENTRIES.get(name);
  invariant(entry, "an operation's name is in the registry");
  const operation = loaded.get(name) ?? ((await entry.load()) as Record<OperationName, Operation>)[name];
  loaded.set(name, operation);
  return operation;
}
