import * as fs from "node:fs";
import { dirname } from "node:path";
import { FleetmemError, messageOf } from "../errors.js";
import { JSONC } from "./jsonc.js";
import { type Path, type Syntax, valueAt } from "./syntax.js";
import { TOML } from "./toml.js";

export type Action = "created" | "updated" | "deleted" | "unchanged";

const same = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);

/** Another program's settings. Edits stay in memory until `save`, and each is read back before it counts. */
export class SettingsFile {
  private readonly syntax: Syntax;
  private readonly byteOrderMark: string;
  private readonly original: string | undefined;
  private text: string | undefined;
  private value: unknown;

  constructor(readonly path: string) {
    this.syntax = path.endsWith(".toml") ? TOML : JSONC;
    const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
    const whole = fs.existsSync(path) ? this.refusing(() => decoder.decode(fs.readFileSync(path))) : undefined;
    this.byteOrderMark = whole?.startsWith("\uFEFF") ? "\uFEFF" : "";
    this.original = this.text = whole?.slice(this.byteOrderMark.length);
    this.value = this.refusing(() => this.syntax.parse(this.text ?? ""));
  }

  get action(): Action {
    if (this.text === this.original) return "unchanged";
    return this.text === undefined ? "deleted" : this.original === undefined ? "created" : "updated";
  }

  get(path: Path): unknown {
    return valueAt(this.value, path);
  }

  /** How many steps of a path lead somewhere; -1 if there is no file. */
  depthOf(path: Path): number {
    if (this.original === undefined) return -1;
    return path.filter((_, index) => this.get(path.slice(0, index + 1)) !== undefined).length;
  }

  set(path: Path, value: unknown): void {
    if (same(this.get(path), value)) return;
    this.edit(
      path,
      () => this.syntax.set(this.text ?? "", path, value),
      (found) => same(found, value),
    );
  }

  remove(path: Path): void {
    const isInList = typeof path.at(-1) === "number";
    this.edit(
      path,
      () => this.syntax.remove(this.text ?? "", path),
      (found) => isInList || found === undefined,
    );
  }

  /** Takes out the empty containers on a path that lie deeper than `depth`, as `depthOf` counts it. */
  prune(path: Path, depth: number): void {
    for (let length = path.length; length > Math.max(depth, 0); length--) {
      const container = this.get(path.slice(0, length));
      if (same(container, {}) || same(container, [])) this.remove(path.slice(0, length));
    }
    if (depth < 0 && /^\s*(\{\s*\})?\s*$/.test(this.text ?? "")) this.text = undefined;
  }

  /** The file is replaced whole or not at all. A link stays a link, and the file keeps its mode. */
  save(): void {
    if (this.action === "unchanged") return;
    const target = this.original === undefined ? this.path : fs.realpathSync(this.path);
    const draft = `${target}.${process.pid}.tmp`;
    try {
      if (this.text === undefined) return void fs.rmSync(this.path);
      const mode = this.original === undefined ? undefined : fs.statSync(target).mode;
      if (mode !== undefined) fs.accessSync(target, fs.constants.W_OK);
      fs.mkdirSync(dirname(target), { recursive: true });
      fs.writeFileSync(draft, this.byteOrderMark + this.text, { flush: true, mode });
      if (mode !== undefined) fs.chmodSync(draft, mode);
      fs.renameSync(draft, target);
    } catch (error) {
      if (fs.existsSync(draft)) fs.rmSync(draft);
      const message = `Cannot write ${this.path}: ${messageOf(error)}.`;
      throw new FleetmemError("storage_failed", message, "Make it writable, then run setup again.");
    }
  }

  private edit(path: Path, change: () => string, isDone: (found: unknown) => boolean): void {
    this.refusing(() => {
      const text = change();
      const unusual = new Error(`"${path.slice(0, -1).join(".")}" is written in a form that setup cannot edit`);
      try {
        this.value = this.syntax.parse(text);
      } catch {
        throw unusual;
      }
      if (!isDone(this.get(path))) throw unusual;
      this.text = text;
    });
  }

  private refusing<Result>(step: () => Result): Result {
    try {
      return step();
    } catch (error) {
      const message = `Cannot use ${this.path}: ${messageOf(error)}. Nothing was changed.`;
      throw new FleetmemError("invalid_input", message, "Fix the file, then run setup again.", { path: this.path });
    }
  }
}
