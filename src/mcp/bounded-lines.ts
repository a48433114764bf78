import { Transform } from "node:stream";

const NEWLINE = 0x0a;
const ENDS_KEPT = 256;

/**
 * Passes on whole lines. One over `maxBytes` is dropped as it arrives, and only its two ends are reported:
 * the SDK's own reader would close the connection over it.
 */
export function boundedLines(maxBytes: number, onDropped: (start: string, end: string) => void): Transform {
  let pieces: Buffer[] = [];
  let size = 0;
  let start: string | undefined;

  const add = (piece: Buffer): void => {
    pieces.push(piece);
    size += piece.length;
    if (size <= maxBytes) return;
    const held = Buffer.concat(pieces);
    start ??= held.toString("utf8", 0, ENDS_KEPT);
    pieces = [held.subarray(-ENDS_KEPT)];
  };
  const finish = (stream: Transform): void => {
    const line = Buffer.concat(pieces);
    if (start !== undefined) onDropped(start, line.toString());
    else if (line.some((byte) => byte > 0x20)) stream.push(line);
    [pieces, size, start] = [[], 0, undefined];
  };

  return new Transform({
    readableObjectMode: true,
    transform(chunk: Buffer, _, done) {
      let from = 0;
      for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, from)) {
        add(chunk.subarray(from, end + 1));
        finish(this);
        from = end + 1;
      }
      if (from < chunk.length) add(chunk.subarray(from));
      done();
    },
    flush(done) {
      add(Buffer.of(NEWLINE));
      finish(this);
      done();
    },
  });
}
