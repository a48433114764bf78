import { expect, test } from "vitest";
import { BadAnswer, factsIn } from "./answer.js";

const JSON_ANSWER = '{"facts": [{"text": "Ann likes tea.", "replaces": [2, "3", null, "x", 1.5]}]}';

test.each([
  JSON_ANSWER,
  `\`\`\`json\n${JSON_ANSWER}\n\`\`\`\nI hope {this} helps.`,
  `Here you are: ${JSON_ANSWER} Anything else?`,
  `<think>Perhaps {"facts": []}</think>\n${JSON_ANSWER}`,
  `Perhaps {"facts": []}</think>${JSON_ANSWER}`,
  '[{"text": " Ann likes\\n tea.", "replaces": [2, 3], "subject": "bob", "forget": [1]}, 7]',
])("it reads %s", (content) => {
  expect(factsIn(content)).toEqual([{ text: "Ann likes tea.", replaces: [1, 2] }]);
});

test.each(["", "No facts.", JSON_ANSWER.slice(0, -5), `<think>${JSON_ANSWER}`, '{"facts": "tea"}', '{"facts": [{}]}'])(
  "it refuses %j",
  (content) => expect(() => factsIn(content)).toThrow(BadAnswer),
);

test("it leaves out facts that are empty, long or hold a credential, and those past the limit", () => {
  const sound = Array.from({ length: 20 }, (_, number) => `Fact ${number}`);
  const facts = ["...", "word ".repeat(200), "Her password: hunter2hunter2", "Her key is [masked]", ...sound];
  expect(factsIn(JSON.stringify({ facts })).map(({ text }) => text)).toEqual(sound.slice(0, 8));
});
