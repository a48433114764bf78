import { messageOf, systemCodeOf } from "../errors.js";
import { printable, printableJson } from "./terminal.js";

function hasColour(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY === true && stream.hasColors();
}

/** Standard output carries the result and nothing else. Notes, progress and logs go to standard error. */
export class Output {
  /** Set once standard output takes no more, as after `| head`. A command that streams should then stop. */
  isClosed = false;
  /** Set if output was lost for another reason than a reader that left. */
  hasFailed = false;
  private hasNotes = false;

  constructor(readonly isJson: boolean) {
    process.stdout.on("error", (error) => this.close(error));
  }

  /** Text for people, with a line break added. Escape codes in it come out as text. */
  print(text: string): void {
    if (text !== "") void this.write(`${printable(text.replace(/\n$/, ""), hasColour(process.stdout))}\n`);
  }

  json(value: unknown): void {
    void this.write(`${printableJson(value)}\n`);
  }

  /** Data, exactly as given. Resolves when it has left the process. */
  write(data: string | Uint8Array): Promise<void> {
    return new Promise((resolve) => {
      if (this.isClosed) return resolve();
      process.stdout.write(data, (error) => resolve(error ? this.close(error) : undefined));
    });
  }

  note(text: string): void {
    if (!this.hasNotes) process.stderr.on("error", () => {});
    this.hasNotes = true;
    if (text !== "") process.stderr.write(`${printable(text, hasColour(process.stderr))}\n`);
  }

  async flush(): Promise<void> {
    await this.write("");
    if (this.hasNotes) await new Promise((resolve) => process.stderr.write("", resolve));
  }

  private close(error: unknown): void {
    if (this.isClosed) return;
    this.isClosed = true;
    this.hasFailed = !["EPIPE", "ECONNRESET"].includes(systemCodeOf(error));
    if (this.hasFailed) this.note(`The output could not be written: ${messageOf(error)}.`);
  }
}
