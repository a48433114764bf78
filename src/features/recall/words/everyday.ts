import { stemOf } from "./english.js";

let stems: Set<string> | undefined;

/** Words with which people direct any coding agent, in any project. They say what to do, and not what it is about. */
const EVERYDAY = `
  actually add ahead almost already alright alternative always another anything apply approach argument around ask
  assert attempt awesome back bad begin best better big bit block body boilerplate break briefly bug build call
  carry case change check class clean cleanup clear close code comment commit compile complete condition console
  const constant continue convert cool copy correct couple create current debug define delete describe detail diff
  different doc docstring document double drop duplicate easy edge edit else empty end enough error even everything
  exactly example except exception exit explain export expression extra extract fail failure fast field file final
  find fine finish first fix folder follow forget format full function generate get give go good great guess half
  handle happen hello help helper hey hi hmm hold idea implement implementation import improve indent inline input
  instead issue item keep know last later leave left less let lets like line lint linter list little log logic long
  look loop lot main make many maybe mean merge message method mind minute missing mistake mock module moment move much name
  need never new next nice nope note nothing now null number object ok okay old one open option order output
  parameter part pass patch perfect piece place plan please point possible prefer pretty previous print problem proceed pull
  push put question quick read readable ready really rebase redo refactor remain remove rename repeat replace rerun rest result
  resume retry return revert review rewrite right run save say second section see seem sense set short show similar simple
  simplify skip small something sorry sort sound split start stash state statement status step still stop string
  stuff style suggest summarise summarize summary sure take task tell test text thank thanks thing think third three tidy time today todo top
  try turn two type typo understand undo unit unused update use value variable verify version wait walk want warning way
  well whatever whole without word work wrap write wrong yeah yep yes yet`;

export function isEveryday(term: string): boolean {
  stems ??= new Set(EVERYDAY.trim().split(/\s+/).map(stemOf));
  return stems.has(term) || /^\d{1,2}$/.test(term);
}
