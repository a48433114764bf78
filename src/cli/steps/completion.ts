import { CLIENTS } from "../../setup/clients.js";
import type { CommandTable } from "../command.js";
import { parserOf } from "../parsing/parse.js";

/** What may follow each run of command words, from "fleetmem" on. */
type Words = Map<string, { next: Set<string>; options: string[] }>;

export async function completionWords(commands: CommandTable): Promise<Words> {
  const all: Words = new Map();
  const at = (words: string[]): { next: Set<string>; options: string[] } => {
    const path = ["fleetmem", ...words].join(" ");
    const found = all.get(path) ?? { next: new Set<string>(), options: ["--help"] };
    all.set(path, found);
    return found;
  };
  for (const [name, load] of commands) {
    const words = name.split(" ");
    for (const [depth, word] of words.entries()) at(words.slice(0, depth)).next.add(word);
    const { options } = parserOf(name, await load());
    at(words).options.push(...options.flatMap(({ long, hidden }) => (hidden ? [] : (long ?? []))));
  }
  const choices = { setup: CLIENTS.map(({ name }) => name), completion: [...SHELLS.keys()] };
  for (const [name, values] of Object.entries(choices)) {
    for (const value of values) {
      at([name]).next.add(value);
      at([name, value]).options = at([name]).options;
    }
  }
  return all;
}

/** Sets `next` and `flags` for the command words in $1, and fails if they are no command. For bash and zsh. */
function lookup(words: Words): string {
  const cases = [...words].map(
    ([path, { next, options }]) => `    "${path}") next="${[...next].join(" ")}" flags="${options.join(" ")}" ;;`,
  );
  return ["_fleetmem_lookup() {", '  case "$1" in', ...cases, "    *) return 1 ;;", "  esac", "}"].join("\n");
}

const bash = (words: Words): string => `${lookup(words)}
_fleetmem() {
  local found=fleetmem word next flags typed=\${COMP_WORDS[COMP_CWORD]}
  _fleetmem_lookup "$found"
  for word in "\${COMP_WORDS[@]:1:COMP_CWORD-1}"; do _fleetmem_lookup "$found $word" && found="$found $word"; done
  [[ $typed == -* ]] && next=$flags
  COMPREPLY=($(compgen -W "$next" -- "$typed"))
}
complete -o default -F _fleetmem fleetmem`;

const zsh = (words: Words): string => `${lookup(words)}
_fleetmem() {
  local found=fleetmem word next flags
  _fleetmem_lookup "$found"
  for word in "\${(@)words[2,CURRENT-1]}"; do _fleetmem_lookup "$found $word" && found="$found $word"; done
  [[ $PREFIX == -* ]] && next=$flags
  compadd -- \${=next} || _files
}
compdef _fleetmem fleetmem`;

function fish(words: Words): string {
  const rules = [...words].flatMap(([path, { next, options }]) => {
    const rule = `complete -c fleetmem -n "__fleetmem_at '${path}'"`;
    const flags = `${rule} ${options.map((option) => `-l ${option.slice(2)}`).join(" ")}`;
    return next.size > 0 ? [flags, `${rule} -f -a "${[...next].join(" ")}"`] : flags;
  });
  return `set -g __fleetmem_commands ${[...words.keys()].map((path) => `'${path}'`).join(" ")}
function __fleetmem_at
  set -l found fleetmem
  for word in (commandline -opc)[2..-1]
    contains -- "$found $word" $__fleetmem_commands; and set found "$found $word"
  end
  test "$found" = "$argv[1]"
end
${rules.join("\n")}`;
}

export const SHELLS: ReadonlyMap<string, (words: Words) => string> = new Map(Object.entries({ bash, zsh, fish }));
