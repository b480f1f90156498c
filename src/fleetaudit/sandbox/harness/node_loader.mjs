// Loads the program as if it lay in the project's root, and the project as a bundler would.
import fs from "node:fs";
import Module from "node:module";
import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { ROOT, compile, isFile, needsCompiling, options } from "./node_compile.mjs";

const SOURCE = process.env.FLEETAUDIT_PROGRAM;
export const PROGRAM = path.join(ROOT, `fleetaudit-${path.basename(SOURCE)}`);
const PROGRAM_URL = pathToFileURL(PROGRAM).href;
const EXPORTS = "\n;export const __reproduction = () => ({ observe, CONTROL, TRIGGER });";
const SUFFIXES = [".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".json"];

// What a name stands for under tsconfig's `paths`.
export function aliases(name) {
  return Object.entries(options.paths ?? {}).flatMap(([pattern, targets]) => {
    const [head, tail] = pattern.split("*");
    if (tail === undefined ? name !== head : !name.startsWith(head) || !name.endsWith(tail)) {
      return [];
    }
    const rest = name.slice(head.length, name.length - (tail ?? "").length);
    const base = options.baseUrl ?? options.pathsBase;
    return targets.map((target) => path.resolve(base, target.split("*").join(rest)));
  });
}

// The file meant by an import that Node cannot resolve: no suffix, .js for .ts, or an alias.
function guess(name, parent) {
  const stems = /^[./]/.test(name)
    ? [path.resolve(path.dirname(parent), name)]
    : [...aliases(name), path.resolve(options.baseUrl ?? ROOT, name)];
  return stems
    .flatMap((stem) => [
      stem,
      stem.replace(/\.([cm]?)js(x?)$/, ".$1ts$2"),
      stem.replace(/\.js$/, ".tsx"),
      ...SUFFIXES.map((suffix) => stem + suffix),
      ...SUFFIXES.map((suffix) => path.join(stem, `index${suffix}`)),
    ])
    .find(isFile);
}

export async function resolve(name, context, next) {
  if (name === PROGRAM_URL) return { url: name, shortCircuit: true };
  try {
    return await next(name, context);
  } catch (error) {
    if (!context.parentURL?.startsWith("file:")) throw error;
    const parent = fileURLToPath(context.parentURL);
    const file = guess(name, parent);
    if (file) return next(pathToFileURL(file).href, context);
    throw Object.assign(error, { unresolved: name, parent });
  }
}

export async function load(url, context, next) {
  if (!url.startsWith("file:")) return next(url, context);
  const file = fileURLToPath(url);
  if (file.endsWith(".json") && !context.importAttributes?.type) {
    const source = `export default ${fs.readFileSync(file, "utf8")}`;
    return { format: "module", source, shortCircuit: true };
  }
  if (file !== PROGRAM && !needsCompiling(file)) return next(url, context);
  if (file.endsWith(".cts")) return { format: "commonjs", shortCircuit: true };
  const text =
    file === PROGRAM ? fs.readFileSync(SOURCE, "utf8") + EXPORTS : fs.readFileSync(file, "utf8");
  const source = needsCompiling(file) ? compile(text, file, false) : text;
  return { format: "module", source, shortCircuit: true };
}

export function install() {
  Module.register(import.meta.url);
  globalThis.require = Module.createRequire(PROGRAM);
  for (const suffix of [".ts", ".tsx", ".cts", ".mts", ".jsx"]) {
    require.extensions[suffix] = (module, file) =>
      module._compile(compile(fs.readFileSync(file, "utf8"), file, true), file);
  }
  const resolveFilename = Module._resolveFilename;
  Module._resolveFilename = function (name, from, ...rest) {
    try {
      return resolveFilename.call(this, name, from, ...rest);
    } catch (error) {
      const parent = from?.filename ?? PROGRAM;
      const file = guess(name, parent);
      if (file) return file;
      throw Object.assign(error, { unresolved: name, parent });
    }
  };
}
