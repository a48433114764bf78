import * as z from "zod";
import { LIMITS } from "../../../limits.js";
import { apiKey, postJson, Refusal, routeOf } from "../../recall/embeddings/openai-api.js";
import { BadAnswer, type Fact, factsIn } from "./answer.js";
import { ANSWER_SCHEMA, promptOf, type Question } from "./prompt.js";
import type { ExtractorSettings } from "./settings.js";

const Completion = z.object({ choices: z.array(z.object({ message: z.object({ content: z.string().nullish() }) })) });

/** They help a small model most. Some servers and models refuse one or another. */
const TUNING = {
  temperature: 0,
  max_tokens: LIMITS.extractorAnswerTokens,
  response_format: { type: "json_schema", json_schema: { name: "facts", strict: true, schema: ANSWER_SCHEMA } },
};

/** Any server with OpenAI's `POST /v1/chat/completions`. */
export class Chat {
  /** The server and model that have refused `TUNING`, and answered without it. */
  private untuned: string | undefined;

  async factsFor({ url, model, keyFile }: ExtractorSettings, question: Question, signal: AbortSignal): Promise<Fact[]> {
    const route = routeOf(url, "/chat/completions");
    const key = apiKey(keyFile);
    const request = { model: model ?? undefined, messages: promptOf(question) };
    const post = (tuning: object): Promise<unknown> =>
      postJson(route, { ...request, ...tuning }, { key, maxBytes: LIMITS.extractorAnswerBytes, signal });
    const server = `${url} ${model}`;
    const withoutTuning = async (error: unknown): Promise<unknown> => {
      if (!(error instanceof Refusal && [400, 422].includes(error.status))) throw error;
      const answer = await post({});
      this.untuned = server;
      return answer;
    };
    const body = await (this.untuned === server ? post({}) : post(TUNING).catch(withoutTuning));
    const choice = Completion.safeParse(body).data?.choices[0];
    if (!choice) throw new BadAnswer(`${route.origin} did not answer in the shape of OpenAI's chat API.`);
    return factsIn(choice.message.content ?? "").filter(({ text }) => !key || !isQuoted(key, text));
  }
}

/** Local servers take any word for a key, such as "ollama", and a fact may well hold that word. */
function isQuoted(key: string, text: string): boolean {
  return key.length >= 16 && text.includes(key);
}
