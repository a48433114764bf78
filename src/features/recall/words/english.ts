import { stem } from "porter2";

const wordsIn = (list: string): string[] => list.trim().split(/\s+/);

/** Words that shape a sentence and say nothing of its topic. Apostrophes are already gone. */
const STOP_WORDS = new Set(
  wordsIn(`
    a about above after again against all also am an and any are arent as at be because been before being below
    between both but by can cannot cant could couldnt did didnt do does doesnt doing done dont during each few for
    from further had hadnt has hasnt have havent having he her here hers herself him himself his how i if im in into
    is isnt it its itself ive just me might more most must my myself no nor not of off on once only or other our ours
    ourselves out over own same shall she should shouldnt so some such than that the their theirs them themselves
    then there these they theyre theyve this those through to too under until up us very was wasnt we were werent weve
    what when where which while who whom whose why will with wont would wouldnt you youd youll your youre yours
    yourself yourselves youve`),
);

/** Forms that no suffix rule reaches. Those that are also common words of their own (left, bit, rose) are not here. */
const IRREGULAR = new Map(
  wordsIn(`
    become:became begin:began,begun blow:blew,blown break:broke,broken bring:brought build:built buy:bought
    catch:caught child:children choose:chose,chosen come:came deal:dealt draw:drew,drawn drink:drank,drunk
    drive:drove,driven eat:ate,eaten fall:fell,fallen feed:fed feel:felt fight:fought find:found fly:flew,flown
    foot:feet forbid:forbade,forbidden forget:forgot,forgotten freeze:froze,frozen get:got,gotten give:gave,given
    go:went,gone,goes grow:grew,grown hang:hung hear:heard hide:hid,hidden hold:held index:indices keep:kept
    know:knew,known lead:led learn:learnt lend:lent lose:lost make:made man:men mean:meant meet:met mouse:mice
    override:overrode,overridden overwrite:overwrote,overwritten pay:paid person:people rebuild:rebuilt rerun:reran
    rewrite:rewrote,rewritten ride:rode,ridden run:ran say:said see:saw,seen seek:sought sell:sold send:sent
    shoot:shot show:shown sing:sang,sung sit:sat sleep:slept speak:spoke,spoken spend:spent stand:stood
    steal:stole,stolen stick:stuck swim:swam take:took,taken teach:taught tell:told think:thought throw:threw,thrown
    tooth:teeth understand:understood wake:woke,woken wear:wore,worn win:won woman:women write:wrote,written`).flatMap(
    (entry) => {
      const [base = "", forms = ""] = entry.split(":");
      return forms.split(",").map((form): [string, string] => [form, base]);
    },
  ),
);

const IRREGULAR_BASES = new Set(IRREGULAR.values());

/** True of "go", which "went" and "gone" share their stem with. */
export function isIrregular(word: string): boolean {
  return IRREGULAR_BASES.has(word);
}

export function isStopWord(word: string): boolean {
  return STOP_WORDS.has(word);
}

/** The stem of a lower-case word. Words with digits or letters outside a to z stay as they are. */
export function stemOf(word: string): string {
  return /^[a-z]+$/.test(word) ? stem(IRREGULAR.get(word) ?? word) : word;
}
