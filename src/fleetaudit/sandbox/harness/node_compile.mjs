// Turns TypeScript and JSX into JavaScript with whatever is at hand, and reads tsconfig.json.
import fs from "node:fs";
import Module from "node:module";
import path from "node:path";

export const ROOT = process.env.FLEETAUDIT_ROOT;
export const CITED = process.env.FLEETAUDIT_FILE ?? path.join(ROOT, "_");

export const needsCompiling = (file) => /\.([cm]?ts|[jt]sx)$/.test(file);
export const isFile = (file) => fs.existsSync(file) && fs.statSync(file).isFile();

function installed(...chain) {
  for (const folder of process.env.FLEETAUDIT_DEPENDENCIES.split("\n").filter(Boolean)) {
    try {
      const step = (from, name) => Module.createRequire(from).resolve(name);
      return Module.createRequire(folder)(chain.reduce(step, folder));
    } catch {} // not in this folder
  }
}

function readOptions(file) {
  try {
    // tsconfig.json allows comments and trailing commas, as JavaScript does.
    const config = new Function(`return (${fs.readFileSync(file, "utf8")}\n)`)();
    const folder = path.dirname(file);
    const own = { ...config.compilerOptions };
    if (own.baseUrl) own.baseUrl = path.resolve(folder, own.baseUrl);
    if (own.paths) own.pathsBase = folder;
    const parents = [config.extends ?? []].flat().map((name) => path.resolve(folder, name));
    const inherited = parents.map((parent) => readOptions(parent.replace(/(\.json)?$/, ".json")));
    return Object.assign({}, ...inherited, own);
  } catch {
    return {};
  }
}

function nearestOptions(folder) {
  const file = ["tsconfig.json", "jsconfig.json"].map((n) => path.join(folder, n)).find(isFile);
  if (file) return readOptions(file);
  return folder.length > ROOT.length ? nearestOptions(path.dirname(folder)) : {};
}

export const options = nearestOptions(path.dirname(CITED));

// The options that change what the code does.
const { experimentalDecorators, emitDecoratorMetadata, jsxImportSource } = options;
const useDefineForClassFields =
  options.useDefineForClassFields ?? !/^es([356]|201\d|202[01])$/i.test(options.target);
const behaviour = { experimentalDecorators, useDefineForClassFields, jsxImportSource };

// A function (source, file, commonjs) that gives JavaScript with an inline source map.
export function findCompiler() {
  const typescript = installed("typescript");
  if (typescript?.transpileModule) {
    return (source, fileName, commonjs) => {
      const { outputText, diagnostics } = typescript.transpileModule(source, {
        fileName,
        reportDiagnostics: true,
        compilerOptions: {
          ...behaviour,
          emitDecoratorMetadata,
          module: commonjs ? "commonjs" : "esnext",
          target: "es2022",
          jsx: "react-jsx",
          esModuleInterop: true,
          inlineSourceMap: true,
        },
      });
      const problem = diagnostics.find((diagnostic) => diagnostic.file);
      if (!problem) return outputText;
      const message = typescript.flattenDiagnosticMessageText(problem.messageText, " ");
      throw new SyntaxError(`${fileName}: ${message}`);
    };
  }
  const esbuild = installed("esbuild") ?? installed("tsx", "esbuild");
  if (esbuild) {
    return (source, sourcefile, commonjs) =>
      esbuild.transformSync(source, {
        sourcefile,
        loader: sourcefile.endsWith("x") ? "tsx" : "ts",
        format: commonjs ? "cjs" : undefined,
        target: "es2022",
        jsx: "automatic",
        sourcemap: "inline",
        tsconfigRaw: { compilerOptions: behaviour },
      }).code;
  }
  if (Module.stripTypeScriptTypes) return compileWithNode;
}

function compileWithNode(source, file) {
  if (file.endsWith("x")) throw noCompiler(file);
  try {
    return Module.stripTypeScriptTypes(source); // keeps every position, so needs no map
  } catch (error) {
    if (error.code !== "ERR_UNSUPPORTED_TYPESCRIPT_SYNTAX") throw error;
  }
  try {
    return Module.stripTypeScriptTypes(source, { mode: "transform", sourceMap: true });
  } catch {
    throw noCompiler(file); // not every Node has this mode
  }
}

function noCompiler(file) {
  const message = `${file} needs typescript, esbuild or tsx in the project's node_modules.`;
  return Object.assign(new Error(message), { code: "NO_COMPILER" });
}

let compiler;
export function compile(source, file, commonjs) {
  compiler ??= findCompiler();
  if (!compiler) throw noCompiler(file);
  return compiler(source, file, commonjs);
}
