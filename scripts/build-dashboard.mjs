// The dashboard's page, as the four files that src/dashboard/assets.ts serves.
import { build } from "esbuild";

const PAGE = "src/dashboard/page";

export async function buildDashboard() {
  const { metafile } = await build({
    entryPoints: [
      { in: `${PAGE}/main.tsx`, out: "page" },
      { in: `${PAGE}/styles/page.css`, out: "page" },
      { in: `${PAGE}/index.html`, out: "index" },
      { in: `${PAGE}/icon.svg`, out: "icon" },
    ],
    outdir: "dist/dashboard",
    loader: { ".html": "copy", ".svg": "copy" },
    bundle: true,
    minify: true,
    format: "esm",
    target: ["chrome123", "firefox126", "safari18"],
    logLevel: "warning",
    metafile: true,
  });
  return Object.keys(metafile.inputs);
}
