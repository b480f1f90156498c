// Fails, saying why, where the harness cannot work.
import Module from "node:module";
import { findCompiler } from "./node_compile.mjs";

function fail(reason) {
  console.error(reason);
  process.exit(1);
}

if (!Module.register) fail(`it needs Node 20.6 or later, and this is ${process.version}.`);
if (process.argv[2] === "typescript" && !findCompiler()) {
  fail("it needs Node 22.13 or later, or typescript, esbuild or tsx in node_modules.");
}
