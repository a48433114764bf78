// Stemmers, nearly all Snowball's, and stop words. Only queries use them, so a change here needs no new index.
import { stemmer as arabic } from "@orama/stemmers/arabic";
import { stemmer as armenian } from "@orama/stemmers/armenian";
import { stemmer as bulgarian } from "@orama/stemmers/bulgarian";
import { stemmer as danish } from "@orama/stemmers/danish";
import { stemmer as dutch } from "@orama/stemmers/dutch";
import { stemmer as finnish } from "@orama/stemmers/finnish";
import { stemmer as french } from "@orama/stemmers/french";
import { stemmer as german } from "@orama/stemmers/german";
import { stemmer as greek } from "@orama/stemmers/greek";
import { stemmer as hungarian } from "@orama/stemmers/hungarian";
import { stemmer as hindi } from "@orama/stemmers/indian";
import { stemmer as indonesian } from "@orama/stemmers/indonesian";
import { stemmer as italian } from "@orama/stemmers/italian";
import { stemmer as norwegian } from "@orama/stemmers/norwegian";
import { stemmer as portuguese } from "@orama/stemmers/portuguese";
import { stemmer as romanian } from "@orama/stemmers/romanian";
import { stemmer as russian } from "@orama/stemmers/russian";
import { stemmer as spanish } from "@orama/stemmers/spanish";
import { stemmer as swedish } from "@orama/stemmers/swedish";
import { stemmer as tamil } from "@orama/stemmers/tamil";
import { stemmer as turkish } from "@orama/stemmers/turkish";
import { stemmer as ukrainian } from "@orama/stemmers/ukrainian";
import { stopwords as arabicStops } from "@orama/stopwords/arabic";
import { stopwords as armenianStops } from "@orama/stopwords/armenian";
import { stopwords as bulgarianStops } from "@orama/stopwords/bulgarian";
import { stopwords as danishStops } from "@orama/stopwords/danish";
import { stopwords as dutchStops } from "@orama/stopwords/dutch";
import { stopwords as finnishStops } from "@orama/stopwords/finnish";
import { stopwords as frenchStops } from "@orama/stopwords/french";
import { stopwords as germanStops } from "@orama/stopwords/german";
import { stopwords as greekStops } from "@orama/stopwords/greek";
import { stopwords as hungarianStops } from "@orama/stopwords/hungarian";
import { stopwords as hindiStops } from "@orama/stopwords/indian";
import { stopwords as indonesianStops } from "@orama/stopwords/indonesian";
import { stopwords as italianStops } from "@orama/stopwords/italian";
import { stopwords as norwegianStops } from "@orama/stopwords/norwegian";
import { stopwords as portugueseStops } from "@orama/stopwords/portuguese";
import { stopwords as romanianStops } from "@orama/stopwords/romanian";
import { stopwords as russianStops } from "@orama/stopwords/russian";
import { stopwords as spanishStops } from "@orama/stopwords/spanish";
import { stopwords as swedishStops } from "@orama/stopwords/swedish";
import { stopwords as tamilStops } from "@orama/stopwords/tamil";
import { stopwords as turkishStops } from "@orama/stopwords/turkish";
import { stopwords as ukrainianStops } from "@orama/stopwords/ukrainian";

export interface Language {
  stem(word: string): string;
  stopWords: readonly string[];
  /** Finds a letter of its script. Without it the script is Latin. */
  script?: RegExp;
}

const CYRILLIC = /[\u0400-\u04ff]/;

/** Where a query's stop words fit several, the first counts. */
export const LANGUAGES: readonly Language[] = [
  { stem: german, stopWords: germanStops },
  { stem: spanish, stopWords: spanishStops },
  { stem: french, stopWords: frenchStops },
  { stem: portuguese, stopWords: portugueseStops },
  { stem: italian, stopWords: italianStops },
  { stem: dutch, stopWords: dutchStops },
  { stem: turkish, stopWords: turkishStops },
  { stem: swedish, stopWords: swedishStops },
  { stem: danish, stopWords: danishStops },
  { stem: norwegian, stopWords: norwegianStops },
  { stem: finnish, stopWords: finnishStops },
  { stem: hungarian, stopWords: hungarianStops },
  { stem: romanian, stopWords: romanianStops },
  { stem: indonesian, stopWords: indonesianStops },
  { stem: russian, stopWords: russianStops, script: CYRILLIC },
  { stem: ukrainian, stopWords: ukrainianStops, script: CYRILLIC },
  { stem: bulgarian, stopWords: bulgarianStops, script: CYRILLIC },
  { stem: greek, stopWords: greekStops, script: /[\u0370-\u03ff]/ },
  { stem: arabic, stopWords: arabicStops, script: /[\u0600-\u06ff]/ },
  { stem: hindi, stopWords: hindiStops, script: /[\u0900-\u097f]/ },
  { stem: tamil, stopWords: tamilStops, script: /[\u0b80-\u0bff]/ },
  { stem: armenian, stopWords: armenianStops, script: /[\u0530-\u058f]/ },
];
