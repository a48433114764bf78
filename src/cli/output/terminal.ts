// Stored text is written by models that read the web. All that goes to people passes through `printable`, so a
// renderer cannot forget to escape it. Our own styles travel under a mark that stored text cannot guess.

const MARK = `\ue000${Math.random().toString(36).slice(2)}`;
const STYLE = new RegExp(`${MARK}(\\d+)m`, "g");

/** Control characters, and those that reorder or break the text around them. */
const UNSAFE = /[^\P{Cc}\n\t]|[\u2028-\u202e\u2066-\u2069]/gu;

const escaped = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;

function styled(on: number, off: number): (text: string) => string {
  return (text) => (text === "" ? "" : `${MARK}${on}m${text}${MARK}${off}m`);
}

export const style = {
  bold: styled(1, 22),
  dim: styled(2, 22),
  red: styled(31, 39),
  green: styled(32, 39),
  yellow: styled(33, 39),
  cyan: styled(36, 39),
};

export function printable(text: string, hasColour = false): string {
  return text
    .replaceAll("\r\n", "\n")
    .replace(UNSAFE, escaped)
    .replace(STYLE, hasColour ? "\x1b[$1m" : "");
}

/** JSON that is as safe to show as `printable` text, and parses to the same value. */
export function printableJson(value: unknown): string {
  return JSON.stringify(value).replace(UNSAFE, escaped);
}
