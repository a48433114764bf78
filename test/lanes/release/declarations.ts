// Compares the published types of two builds. Assignability would not do: it misses an optional field that is gone, and
// objects to a new error code.
import { join } from "node:path";
import ts from "typescript";
import { type Build, readJson } from "./builds.js";

/** Into the library, as an argument does, or out of it. An exported type may be used for either. */
type Flow = "in" | "out" | "either";

interface Declared {
  /** "string", "object", "undefined" and so on, and each string literal in quotes. */
  kinds: Set<string>;
  flows: Flow;
  parent: string | undefined;
}

const PRIMITIVES = {
  any: ts.TypeFlags.Any | ts.TypeFlags.Unknown,
  generic: ts.TypeFlags.Instantiable & ~ts.TypeFlags.StringLike,
  string: ts.TypeFlags.StringLike,
  number: ts.TypeFlags.NumberLike,
  boolean: ts.TypeFlags.BooleanLike,
  null: ts.TypeFlags.Null,
  undefined: ts.TypeFlags.VoidLike,
};

/** The members of a union, without the `NoInfer` around an operation's result. */
function choicesOf(type: ts.Type): ts.Type[] {
  if (type.flags & ts.TypeFlags.Substitution) return choicesOf((type as ts.SubstitutionType).baseType);
  return type.isUnion() ? type.types.flatMap(choicesOf) : [type];
}

function kindOf(type: ts.Type): string {
  if (type.isStringLiteral()) return JSON.stringify(type.value);
  if (type.getCallSignatures().length > 0) return "function";
  // A branded id is an intersection with a string.
  const flags = (type.isIntersection() ? type.types : [type])
    .flatMap(choicesOf)
    .reduce((all, part) => all | part.flags, 0);
  return Object.entries(PRIMITIVES).find(([, mask]) => flags & mask)?.[0] ?? "object";
}

/** Every place that a program can reach from the exports, such as `. Handle.recall().results[].score`. */
export function declaredIn({ dir }: Build, entries: readonly string[]): Map<string, Declared> {
  const files = entries.map((entry) => join(dir, readJson(dir, "package.json").exports[entry].types));
  const options = { strict: true, module: ts.ModuleKind.NodeNext, target: ts.ScriptTarget.ES2023, types: ["node"] };
  const program = ts.createProgram(files, options);
  const checker = program.getTypeChecker();
  const places = new Map<string, Declared>();
  const isForeign = (node: ts.Node | undefined) => node?.getSourceFile().fileName.includes("/node_modules/");
  const isPrivate = (node: ts.Declaration) =>
    ts.getCombinedModifierFlags(node) & ts.ModifierFlags.NonPublicAccessibilityModifier;

  function visit(whole: ts.Type, path: string, flows: Flow, above: readonly ts.Type[], parent?: string): void {
    const place = places.get(path) ?? { kinds: new Set<string>(), flows, parent };
    places.set(path, place);
    for (const type of choicesOf(whole)) {
      place.kinds.add(kindOf(type));
      if (!["object", "function"].includes(kindOf(type)) || above.includes(type)) continue;
      const inside = (part: ts.Type, step: string, flow = flows) =>
        visit(part, path + step, flow, [...above, type], path);
      if (checker.isArrayType(type)) {
        inside(checker.getTypeArguments(type as ts.TypeReference)[0], "[]");
        continue;
      }
      // Every function is the library's own, also on a handle that a program passes back in.
      for (const signature of [...type.getCallSignatures(), ...type.getConstructSignatures()]) {
        for (const [index, parameter] of signature.parameters.entries()) {
          inside(checker.getTypeOfSymbol(parameter), `(${index})`, "in");
        }
        const result = signature.getReturnType();
        inside(checker.getAwaitedType(result) ?? result, "()", "out");
      }
      for (const property of type.getProperties()) {
        const [declaration] = property.declarations ?? [];
        if (declaration && (isForeign(declaration) || isPrivate(declaration))) continue;
        inside(checker.getTypeOfSymbol(property), `.${property.name}`);
      }
    }
  }

  for (const [index, file] of files.entries()) {
    for (const exported of checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)))) {
      const symbol = exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
      const isValue = symbol.flags & ts.SymbolFlags.Value;
      const type = isValue ? checker.getTypeOfSymbol(symbol) : checker.getDeclaredTypeOfSymbol(symbol);
      visit(type, `${entries[index]} ${exported.name}`, isValue ? "out" : "either", []);
    }
  }
  return places;
}

const widened = (kind: string): string => (kind.startsWith('"') ? "string" : kind);

export function typeBreaks(before: Map<string, Declared>, after: Map<string, Declared>): string[] {
  const breaks: string[] = [];
  for (const [path, { kinds, flows }] of before) {
    const now = after.get(path)?.kinds;
    if (!now) {
      breaks.push(`${path} is gone`);
      continue;
    }
    const gone = [...kinds].filter((kind) => !now.has(kind) && !now.has(widened(kind)) && !now.has("any"));
    // A result may come to be always there, but a program that compares it with a literal needs that literal.
    const lost = flows === "out" ? gone.filter((kind) => kind.startsWith('"')) : gone;
    breaks.push(...lost.map((kind) => `${path} is no longer ${kind}`));
    if (flows !== "out" || kinds.has("any")) continue;
    const known = new Set([...kinds].map(widened));
    breaks.push(...[...now].filter((kind) => !known.has(widened(kind))).map((kind) => `${path} may now be ${kind}`));
  }
  for (const [path, { kinds, flows, parent }] of after) {
    const isNeeded =
      flows === "in" && !path.endsWith("[]") && !["undefined", "any", "function"].some((kind) => kinds.has(kind));
    if (isNeeded && !before.has(path) && before.get(parent)?.kinds.has("object"))
      breaks.push(`${path} is now required`);
  }
  return breaks;
}
