// Bundles the viewer into FOLDER: app.js, app.css, and page.cc, which embeds both in the program.
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const folder = resolve(process.argv[2]);
await build({
  absWorkingDir: fileURLToPath(new URL(".", import.meta.url)),
  entryPoints: { app: "src/main.tsx" },
  outdir: folder,
  bundle: true,
  minify: true,
  target: ["chrome100", "firefox102", "safari15.4"],
  logLevel: "warning",
});

function definition(name, file) {
  const bytes = readFileSync(join(folder, file));
  const escaped = [...bytes].map((byte) => `\\${byte.toString(8).padStart(3, "0")}`).join("");
  return `std::string_view ${name}() { return {"${escaped}", ${bytes.length}}; }\n`;
}

writeFileSync(
  join(folder, "page.cc"),
  `#include "serve/page.h"\nnamespace stepscope {\n${definition("PageScript", "app.js")}${definition("PageStyle", "app.css")}}\n`,
);
