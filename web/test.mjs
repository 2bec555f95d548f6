// Runs test/*.test.ts. They are bundled first, since Node 18 cannot read TypeScript.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const tests = fileURLToPath(new URL("test", import.meta.url));
const wanted = process.argv[2] ?? "";
const names = readdirSync(tests).filter(
  (name) => name.endsWith(".test.ts") && name.includes(wanted),
);
if (names.length === 0) throw new Error(`No test's file is named like "${wanted}".`);

const folder = mkdtempSync(join(tmpdir(), "stepscope-web-"));
try {
  await build({
    entryPoints: names.map((name) => join(tests, name)),
    outdir: folder,
    outExtension: { ".js": ".mjs" },
    bundle: true,
    platform: "node",
    format: "esm",
    sourcemap: "inline",
    loader: { ".css": "empty" },
    logLevel: "warning",
  });
  const bundles = names.map((name) => join(folder, name.replace(/\.ts$/, ".mjs")));
  const flags = ["--enable-source-maps", "--test"];
  const run = spawnSync(process.execPath, [...flags, ...bundles], { stdio: "inherit" });
  process.exitCode = run.status ?? 1;
} finally {
  rmSync(folder, { recursive: true });
}
