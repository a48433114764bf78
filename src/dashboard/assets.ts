import { hash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { promisify } from "node:util";
import { gzip } from "node:zlib";

/** The page runs its own script and style, talks to its own node, and can turn no string into markup. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

/** By path: the file that scripts/build-dashboard.mjs makes, and its type. */
export const ASSETS = {
  "/": ["index.html", "text/html"],
  "/dashboard/page.js": ["page.js", "text/javascript"],
  "/dashboard/page.css": ["page.css", "text/css"],
  "/dashboard/icon.svg": ["icon.svg", "image/svg+xml"],
} as const;

export type AssetPath = keyof typeof ASSETS;

const loaded = new Map<AssetPath, { plain: Buffer; packed: Buffer; etag: string }>();

async function load(file: string): Promise<{ plain: Buffer; packed: Buffer; etag: string }> {
  const plain = await readFile(new URL(`./dashboard/${file}`, import.meta.url));
  return { plain, packed: await promisify(gzip)(plain), etag: `W/"${hash("sha256", plain, "base64url")}"` };
}

export async function answerAsset(path: AssetPath, request: Headers): Promise<Response> {
  const [file, type] = ASSETS[path];
  const asset = loaded.get(path) ?? (await load(file));
  loaded.set(path, asset);
  const headers = {
    "content-type": `${type}; charset=utf-8`,
    "content-security-policy": POLICY,
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
    vary: "accept-encoding",
    etag: asset.etag,
  };
  if (request.get("if-none-match") === asset.etag) return new Response(null, { status: 304, headers });
  const isPacked = /\bgzip\b/.test(request.get("accept-encoding") ?? "");
  const body = new Uint8Array(isPacked ? asset.packed : asset.plain);
  return new Response(body, { headers: isPacked ? { ...headers, "content-encoding": "gzip" } : headers });
}
