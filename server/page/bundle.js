// node bundle.js SOURCE NOTICES: bundles src/ into a C++ source that defines PageFiles(), and
// writes the licences of the libraries in it to NOTICES.

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { extname, join, relative } from "node:path";

import { build } from "esbuild";

/** @type {Record<string, string>} */
const MEDIA_TYPES = {
  ".css": "text/css; charset=utf-8",
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".svg": "image/svg+xml",
  ".txt": "text/plain; charset=utf-8",
};

/** @param {string[]} inputs The paths of the bundled files. */
function noticesOf(inputs) {
  const folders = inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);
  const notices = [...new Set(folders)].sort().map((folder) => {
    const licence = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
    if (!licence) throw new Error(`${folder} has no licence file`);
    return `== ${relative("node_modules", folder)}\n\n${readFileSync(join(folder, licence), "utf8")}`;
  });
  return ["The explore page holds these libraries.\n", ...notices].join("\n");
}

/** @param {Uint8Array} bytes */
function stringLiteral(bytes) {
  const escaped = Buffer.from(bytes)
    .toString("latin1")
    .replace(/[^ -~]|["\\?]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`);
  return `"${escaped}"sv`;
}

const [sourcePath, noticesPath] = process.argv.slice(2);
if (!sourcePath || !noticesPath) throw new Error("usage: node bundle.js SOURCE NOTICES");

const { outputFiles, metafile } = await build({
  entryPoints: ["src/main.ts"],
  outdir: "page",
  // A name changes with its content, so browsers may keep the file for good.
  entryNames: "[name]-[hash]",
  loader: { ".svg": "file" },
  banner: { js: "/*! The licences of the libraries in here are in notices.txt. */" },
  bundle: true,
  format: "esm",
  target: "es2024",
  minify: true,
  metafile: true,
  write: false,
});

const notices = noticesOf(Object.keys(metafile.inputs));
const files = new Map(outputFiles.map(({ path, contents }) => [relative(".", path), contents]));
let index = readFileSync("src/index.html", "utf8");
for (const path of files.keys()) {
  index = index.replace(`"${path.replace(/^page\/|-\w+(?=\.)/g, "")}"`, `"${path}"`);
}
files.set("", Buffer.from(index)).set("page/notices.txt", Buffer.from(notices));

const entries = [...files].map(([path, bytes]) => {
  const type = MEDIA_TYPES[extname(path) || ".html"];
  return `    {"/${path}", "${type}", ${path in metafile.outputs}, ${stringLiteral(bytes)}},`;
});
writeFileSync(noticesPath, notices);
writeFileSync(
  sourcePath,
  `#include "server/page/files.h"

std::span<const varve::server::PageFile> varve::server::PageFiles() {
  using namespace std::string_view_literals;
  static constexpr PageFile kFiles[] = {
${entries.join("\n")}
  };
  return kFiles;
}
`,
);
