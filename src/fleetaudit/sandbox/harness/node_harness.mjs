// Runs inside the sandbox, on Node, and reports what happened.
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { inspect, isDeepStrictEqual } from "node:util";
import { CITED, ROOT, isFile } from "./node_compile.mjs";
import * as coverage from "./node_coverage.mjs";
import { PROGRAM, aliases, install } from "./node_loader.mjs";

const DENIED = /^E(ROFS|NOSPC|FBIG|NOMEM|AGAIN|MFILE|NETUNREACH|CONNREFUSED|PERM|AI_AGAIN|NOTFOUND)$/;
const report = fs.openSync(process.env.FLEETAUDIT_REPORT, "w");
const { writeFileSync } = fs; // the program may replace these with fakes
const { exit } = process;
const { setImmediate } = globalThis;

const clip = (text) => text.slice(0, 10_000).toWellFormed();
const show = (value) => clip(inspect(value, { depth: 8, breakLength: Infinity }));

// An object's class and the sign of zero do not count.
function plain(value) {
  if (Array.isArray(value)) return Array.from(value, plain);
  if (Object.prototype.toString.call(value) !== "[object Object]") return value === 0 ? 0 : value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, plain(item)]));
}

function isMissingDependency({ code, unresolved: name, parent }) {
  if (code === "NO_COMPILER") return true;
  if (!name || /^[./#]|:/.test(name) || aliases(name).length) return false;
  if (parent !== PROGRAM) return true;
  // From the program, it is a typing error unless the cited file imports the same package.
  const source = isFile(CITED) ? fs.readFileSync(CITED, "utf8") : "";
  return source.includes(`"${name}"`) || source.includes(`'${name}'`);
}

function isDenied(error, depth = 0) {
  if (!error || depth > 20) return false;
  const outOfMemory = /allocation failed/i.test(error.message);
  return outOfMemory || DENIED.test(error.code) || isDenied(error.cause, depth + 1);
}

function originOf(error) {
  if (isMissingDependency(error ?? {})) return "dependency";
  if (isDenied(error)) return "sandbox";
  for (const frame of String(error?.stack).matchAll(/^ +at .*?((?:file:\/\/)?\/.*):\d+:\d+\)?$/gm)) {
    const file = frame[1].startsWith("file:") ? fileURLToPath(frame[1]) : frame[1];
    if (file === PROGRAM) break;
    if (coverage.isProject(file)) return "project";
  }
  return "program";
}

function failure(error) {
  const text = error instanceof Error ? `${error.name}: ${error.message}` : show(error);
  const frames = String(error?.stack).match(/^ +at .*/gm) ?? [];
  const own = frames.filter((frame) => frame.includes(ROOT + path.sep)).slice(0, 8);
  console.error([clip(text), ...own].join("\n"));
  return { text: clip(text), origin: originOf(error) };
}

function namesOf(error) {
  const names = [error?.name];
  for (let kind = error; kind; kind = Object.getPrototypeOf(kind)) {
    names.push(kind.constructor?.name);
  }
  return names;
}

// An error in a callback, or a rejection that nobody awaits, belongs to the step that is running.
let abort;
process.on("uncaughtException", (error) => abort(error));
process.on("unhandledRejection", (error) => abort(error));
process.on("beforeExit", () => setImmediate(abort, new Error("what it awaits never happens")));

function settle(step) {
  return new Promise((resolve, reject) => {
    abort = reject;
    const run = async () => step();
    run().then((value) => setImmediate(resolve, value), reject);
  });
}

async function attempt(observe, { input, expected, raises }) {
  const name = raises?.name ?? raises;
  const trial = { input: show(input), expected: raises ? `to raise ${name}` : show(expected) };
  const wanted = plain(expected);
  let got;
  try {
    got = await settle(() => observe(input));
  } catch (error) {
    const matches = Boolean(raises) && namesOf(error).includes(name);
    return { ...trial, error: failure(error), as_expected: matches };
  }
  return { ...trial, got: show(got), as_expected: !raises && isDeepStrictEqual(plain(got), wanted) };
}

async function examine() {
  const program = await settle(() => import(pathToFileURL(PROGRAM).href));
  const { observe, CONTROL, TRIGGER } = program.__reproduction();
  for (const [name, given] of Object.entries({ CONTROL, TRIGGER })) {
    if (!["expected,input", "input,raises"].includes(Object.keys(given ?? {}).sort().join())) {
      throw new TypeError(`define ${name} as an object of input and expected or raises`);
    }
  }
  const atImport = coverage.take();
  const control = await attempt(observe, CONTROL);
  const inControl = coverage.take();
  const trigger = await attempt(observe, TRIGGER);
  const inTrigger = coverage.take();
  return {
    control,
    trigger,
    line_ran: coverage.citedLineRan(atImport, inControl, inTrigger),
    project_ran: inTrigger.some((one) => one.count && !one.isModule),
  };
}

Error.stackTraceLimit = 100;
install();
coverage.start();
const facts = await examine().catch((error) => ({ error: failure(error) }));
writeFileSync(report, JSON.stringify(facts));
exit(0);
