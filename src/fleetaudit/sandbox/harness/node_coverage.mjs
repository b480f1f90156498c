// Asks V8 what ran.
import fs from "node:fs";
import inspector from "node:inspector";
import { SourceMap } from "node:module";
import { fileURLToPath } from "node:url";
import { CITED, ROOT, isFile, needsCompiling } from "./node_compile.mjs";
import { PROGRAM } from "./node_loader.mjs";

const session = new inspector.Session();
const fileOf = (url) => (url.startsWith("file:") ? fileURLToPath(url) : url);

export const isProject = (file) =>
  file.startsWith(`${ROOT}/`) && file !== PROGRAM && !file.includes("/node_modules/", ROOT.length);

function ask(method, parameters) {
  let answer; // a session in the same thread answers at once
  session.post(method, parameters, (error, result) => (answer = result));
  return answer;
}

export function start() {
  session.connect();
  ask("Profiler.enable");
  ask("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
}

// The project's functions, with counts since the last call.
export function take() {
  return ask("Profiler.takePreciseCoverage")
    .result.filter((script) => isProject(fileOf(script.url)))
    .flatMap(({ scriptId, url, functions }) =>
      functions.map(({ functionName: name, ranges }, index) => ({
        ...ranges[0],
        key: `${scriptId} ${name} ${ranges[0].startOffset} ${ranges[0].endOffset}`,
        isModule: index === 0 && !name && ranges[0].startOffset === 0,
        file: fileOf(url),
        scriptId,
        name,
        ranges,
      })),
    );
}

// V8 lists ranges from the outside in.
function innermost(ranges, offset) {
  return ranges
    .filter((range) => range.startOffset <= offset && offset < range.endOffset)
    .sort((a, b) => a.startOffset - b.startOffset || b.endOffset - a.endOffset)
    .at(-1);
}

// The tokens that the cited line became. A comment or a type stands for the code that follows.
function citedTokens(scriptId) {
  const lines = fs.readFileSync(CITED, "utf8").split("\n");
  const cited = Number(process.env.FLEETAUDIT_LINE) - 1;
  const code = ask("Debugger.getScriptSource", { scriptId }).scriptSource;
  const inline = needsCompiling(CITED) && /^\/\/# sourceMappingURL=data:.*base64,(.*)/m.exec(code);
  const map = inline && new SourceMap(JSON.parse(Buffer.from(inline[1], "base64")));
  let [best, tokens, lineStart] = [Infinity, [], 0];
  for (const [row, text] of cited < 0 ? [] : code.split("\n").entries()) {
    for (const token of /^\s*(\/\/|\/\*|\*)/.test(text) ? [] : text.matchAll(/\w+|\S/g)) {
      const entry = map ? map.findEntry(row, token.index) : { generatedLine: row, originalLine: row };
      const line = entry.generatedLine === row ? entry.originalLine : -1;
      if (line < cited || line > best || line >= lines.length) continue;
      if (line < best) [best, tokens] = [line, []];
      tokens.push({ offset: lineStart + token.index, isWord: /\w/.test(token[0]) });
    }
    lineStart += text.length + 1;
  }
  return tokens;
}

export function citedLineRan(atImport, inControl, inTrigger) {
  if (!isFile(CITED)) return false;
  const file = fs.realpathSync(CITED);
  const all = [...atImport, ...inControl, ...inTrigger].filter((one) => one.file === file);
  ask("Debugger.enable");
  return [...new Set(all.map((one) => one.scriptId))].some((scriptId) => {
    const functions = all.filter((one) => one.scriptId === scriptId);
    const tokens = citedTokens(scriptId)
      .map((token) => ({ ...token, owner: innermost(functions, token.offset) }))
      .filter((token) => token.owner);
    const hasWords = tokens.some((token) => token.isWord);
    // A line of brackets belongs to its function, even where it follows a return.
    const ran = (phase, { offset, owner, isWord }) =>
      phase.some(
        (one) =>
          one.key === owner.key &&
          (hasWords ? isWord && innermost(one.ranges, offset).count : one.count),
      );
    // Wrappers and callbacks that ran while the module loaded are part of its top level.
    const isTopLevel = ({ owner }) =>
      owner.isModule ||
      (["", "<static_initializer>"].includes(owner.name) &&
        atImport.some((one) => one.key === owner.key && one.count));
    if (tokens.every(isTopLevel)) return tokens.some((token) => ran(functions, token));
    return tokens.some((token) => !token.owner.isModule && ran(inTrigger, token));
  });
}
