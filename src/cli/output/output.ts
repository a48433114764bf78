import { fstatSync, writeSync } from "node:fs";
import { messageOf, systemCodeOf } from "../../errors.js";
import { printable, printableJson, style } from "./terminal.js";

const STDOUT = 1;

function hasColour(stream: NodeJS.WriteStream | undefined): boolean {
  return stream?.isTTY === true && stream.hasColors();
}

/** Standard output carries the result and nothing else. Notes, progress and logs go to standard error. */
export class Output {
  /** Set once standard output takes no more, as after `| head`. A command that streams should then stop. */
  isClosed = false;
  /** Set if output was lost for another reason than a reader that left. */
  hasFailed = false;
  private hasNotes = false;
  /** Making the stream loads Node's networking, so a file or a pipe goes without one until it is full. */
  private stream: NodeJS.WriteStream | undefined;

  constructor(readonly isJson: boolean) {
    if (fstatSync(STDOUT).isCharacterDevice()) this.openStream();
  }

  /** Text for people, with a line break added. Escape codes in it come out as text. */
  print(text: string): void {
    if (text !== "") void this.write(`${printable(text.replace(/\n$/, ""), hasColour(this.stream))}\n`);
  }

  json(value: unknown): void {
    void this.write(`${printableJson(value)}\n`);
  }

  /** The value with --json, and otherwise the text. */
  result(value: unknown, text: string): void {
    if (this.isJson) this.json(value);
    else this.print(text);
  }

  /** A file or a pipe gets stored text exactly. A terminal would obey the escape codes in it. */
  async storedText(text: string): Promise<void> {
    if (process.stdout.isTTY) this.print(text);
    else await this.write(text);
  }

  /** Data, exactly as given. Resolves when it has left the process. */
  write(data: string): Promise<void> {
    return new Promise((resolve) => {
      if (this.isClosed) return resolve();
      const rest = this.stream ? data : this.writeAtOnce(Buffer.from(data));
      // A command that streams lets signals and timers in between its writes.
      if (!this.stream && rest.length === 0) setImmediate(resolve);
      else this.openStream().write(rest, (error) => resolve(error ? this.close(error) : undefined));
    });
  }

  note(text: string): void {
    if (!this.hasNotes) process.stderr.on("error", () => {});
    this.hasNotes = true;
    if (text !== "") process.stderr.write(`${printable(text, hasColour(process.stderr))}\n`);
  }

  warn(text: string): void {
    this.note(style.yellow(text));
  }

  async flush(): Promise<void> {
    await this.write("");
    if (this.hasNotes) await new Promise((resolve) => process.stderr.write("", resolve));
  }

  private openStream(): NodeJS.WriteStream {
    this.stream ??= process.stdout.on("error", (error) => this.close(error));
    return this.stream;
  }

  /** Gives what was not taken. */
  private writeAtOnce(bytes: Buffer): Uint8Array {
    try {
      return bytes.length > 0 ? bytes.subarray(writeSync(STDOUT, bytes)) : bytes;
    } catch (error) {
      if (systemCodeOf(error) === "EAGAIN") return bytes;
      this.close(error);
      return Buffer.alloc(0);
    }
  }

  private close(error: unknown): void {
    if (this.isClosed) return;
    this.isClosed = true;
    this.hasFailed = !["EPIPE", "ECONNRESET"].includes(systemCodeOf(error));
    if (this.hasFailed) this.note(`The output could not be written: ${messageOf(error)}.`);
  }
}
