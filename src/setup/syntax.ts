export type Path = readonly (string | number)[];

/** Edits to a settings file that leave every other byte as it was. Each throws an Error that names what is wrong. */
export interface Syntax {
  parse(text: string): unknown;
  /** Sets the value at a path, and makes what leads to it. An index at the end of a list appends. */
  set(text: string, path: Path, value: unknown): string;
  /** Takes out a value that is there. */
  remove(text: string, path: Path): string;
}

export function valueAt(root: unknown, path: Path): unknown {
  return path.reduce((value, step) => (value as Record<string, unknown> | null | undefined)?.[step], root);
}
