// What setup adds to a repository's own files, which are never committed.
import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative, sep } from "node:path";
import { type Checkout, git } from "../git.js";
import { asOutputError } from "../store/whole-file.js";
import type { Action } from "./settings-file.js";
import { posixLine } from "./shell.js";

const SHELL = "#!/bin/sh\n";
/** A script that setup made says so, and goes when its last line does. */
const OWN_SCRIPT = `${SHELL}# Made by fleetmem setup.\n`;

/** Lines of a text file, each under a comment that says whose it is. Edits stay in memory until `save`. */
export class MarkedLines {
  private readonly original: string | undefined;
  private text: string;

  constructor(
    readonly path: string,
    private readonly mark: string,
    private readonly isScript: boolean,
  ) {
    this.original = existsSync(path) ? readFileSync(path, "latin1") : undefined;
    const lines = (this.original ?? (isScript ? OWN_SCRIPT : "")).split("\n");
    this.text = lines.filter((line, index) => line !== mark && lines[index - 1] !== mark).join("\n");
  }

  get action(): Action {
    if (this.text === (this.original ?? (this.isScript ? OWN_SCRIPT : ""))) return "unchanged";
    return this.text === OWN_SCRIPT ? "deleted" : this.original === undefined ? "created" : "updated";
  }

  has(line: string): boolean {
    return this.text.split("\n").includes(Buffer.from(line).toString("latin1"));
  }

  /** It goes at the top, since a script may end early. False for a script in another language. */
  add(line: string): boolean {
    const header = this.isScript ? /^#!.*\b(?:ba|z|da)?sh\b.*\n/.exec(this.text)?.[0] : "";
    if (header === undefined || line.includes("\n")) return false;
    const added = Buffer.from(`${this.mark}\n${line}\n`).toString("latin1");
    const place = this.original?.indexOf(added) ?? -1;
    const at = place >= 0 && place <= this.text.length && this.text[place - 1] === "\n" ? place : header.length;
    this.text = this.text.slice(0, at) + added + this.text.slice(at);
    return true;
  }

  save(): void {
    try {
      if (this.action === "unchanged") return;
      if (this.action === "deleted") return void rmSync(this.path);
      mkdirSync(dirname(this.path), { recursive: true });
      writeFileSync(this.path, this.text, "latin1");
      if (this.isScript && this.original === undefined) chmodSync(this.path, 0o755);
    } catch (error) {
      throw asOutputError(error, this.path);
    }
  }
}

/** One client's lines for one project of a repository. Made and saved with nothing added, they are taken out. */
export class GitLines {
  readonly files: MarkedLines[];
  readonly isInWorktree: boolean;
  private readonly excludes: MarkedLines;
  private readonly afterCheckout: MarkedLines;
  private readonly folder: string;

  constructor(
    private readonly checkout: Checkout,
    client: string,
    project: string,
  ) {
    this.folder = this.inside(project) || ".";
    const mark = `# fleetmem setup ${client}${this.folder === "." ? "" : `, in ${encodeURI(this.folder)}`}`;
    this.isInWorktree = checkout.gitDir !== checkout.commonDir;
    // A worktree's own setup leaves the lines of the main one alone.
    const own = this.isInWorktree ? `${mark}, for ${encodeURI(basename(checkout.gitDir))}` : mark;
    this.excludes = new MarkedLines(join(checkout.commonDir, "info/exclude"), own, false);
    this.afterCheckout = new MarkedLines(join(checkout.commonDir, "hooks/post-checkout"), mark, true);
    this.files = this.isInWorktree ? [this.excludes] : [this.excludes, this.afterCheckout];
  }

  isTracked(file: string): boolean {
    return git(this.checkout.top, "ls-files", "--", this.inside(file)) !== "";
  }

  holds(file: string): boolean {
    return file.startsWith(this.checkout.top + sep);
  }

  exclude(file: string): void {
    const pattern = `/${this.inside(file).replace(/[*?[\\]/g, "\\$&")}`;
    if (!(this.isInWorktree && this.excludes.has(pattern))) this.excludes.add(pattern);
  }

  /** Has git run this setup in each new worktree, whose first checkout comes from no commit. False if it cannot. */
  repeatInWorktrees(setup: readonly string[]): boolean {
    if (git(this.checkout.top, "config", "core.hooksPath") !== "") return false;
    const command = posixLine([...setup, "--dir", this.folder, "--local"]);
    return this.afterCheckout.add(`case "$1" in *[!0]*) ;; *) ${command} >/dev/null 2>&1 || true ;; esac`);
  }

  private inside(path: string): string {
    return relative(this.checkout.top, path).replaceAll(sep, "/");
  }
}
