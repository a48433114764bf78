import * as z from "zod";
import type { Adapter } from "../../call/route.js";

/** `stateRead` takes a list of paths, and its route names one. */
export const ONE_DOCUMENT: Adapter = {
  replaces: "paths",
  input: ({ path, ...input }) => ({ ...input, paths: [path] }),
  result: ({ documents, ...rest }) => ({ ...(documents as object[])[0], ...rest }),
  resultSchema(schema) {
    const { documents, ...rest } = (schema as z.ZodObject<{ documents: z.ZodArray<z.ZodObject> }>).shape;
    return z.object({ ...documents.element.shape, ...rest });
  },
};
