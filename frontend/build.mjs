// Bundles the pages' scripts into the Python package, with the licenses of what they hold.

import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { build } from "esbuild";

const BUILT = "../src/genunet/workstation/static/workstation/built";

// The pages' own api.js is served as it is, one folder above the bundles.
const sharedApi = {
  name: "shared-api",
  setup: (bundler) =>
    bundler.onResolve({ filter: /workstation\/api\.js$/ }, () => ({ path: "../api.js", external: true })),
};

// NiiVue's Zarr reader brings megabytes of WebAssembly, which the workstation has no use for.
const withoutZarr = {
  name: "without-zarr",
  setup(bundler) {
    bundler.onResolve({ filter: /^zarrita$/ }, ({ path }) => ({ path, namespace: "left-out" }));
    bundler.onLoad({ filter: /./, namespace: "left-out" }, () => ({ contents: "module.exports = {}" }));
  },
};

/** `notices` holds the license of each package that is published without its own. */
function notice(folder) {
  const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
  const text = readFileSync(file ? `${folder}/${file}` : `notices/${basename(name)}.txt`, "utf8");
  return `${name} ${version} (${license})\n\n${text.trim()}\n`;
}

const { metafile, outputFiles } = await build({
  entryPoints: ["src/viewer.ts", "src/visits.ts"],
  outdir: BUILT,
  bundle: true,
  splitting: true,
  format: "esm",
  target: "es2022",
  minify: true,
  metafile: true,
  write: false,
  plugins: [sharedApi, withoutZarr],
});
const packages = Object.keys(metafile.inputs).flatMap(
  (path) => path.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [],
);
const notices = [...new Set(packages)].sort().map(notice);

rmSync(BUILT, { recursive: true, force: true });
mkdirSync(BUILT, { recursive: true });
for (const { path, contents } of outputFiles) writeFileSync(path, contents);
writeFileSync(`${BUILT}/LICENSES.txt`, notices.join(`\n${"-".repeat(72)}\n\n`));
