import * as z from "zod";
import { loose, TOO_LARGE } from "../../call/fields.js";
import { isJsonObject, isShallow, jsonOrText } from "../../json.js";
import { LIMITS } from "../../limits.js";

/** A memory's `meta`, as an object or as JSON in a string. */
export const metaField = loose<Record<string, unknown>, z.ZodType<Record<string, unknown>>>(
  jsonOrText,
  z
    .unknown()
    .refine(isJsonObject, { error: "must be a JSON object", abort: true })
    .refine((value) => isShallow(value, LIMITS.metaDepth), {
      error: `is nested over ${LIMITS.metaDepth} deep`,
      params: TOO_LARGE,
      abort: true,
    })
    .refine((value) => Buffer.byteLength(JSON.stringify(value)) <= LIMITS.metaBytes, {
      error: `is over ${LIMITS.metaBytes} bytes`,
      params: TOO_LARGE,
    })
    .meta({ type: "object" }) as z.ZodType<Record<string, unknown>>,
);
