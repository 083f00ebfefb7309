// Cargo's runner for wasm32-unknown-unknown tests. The target has no output, so a failed test
// is a trap, and its stack names the test.
import { readFileSync } from "node:fs";

Error.stackTraceLimit = 50;
const module = new WebAssembly.Module(readFileSync(process.argv[2]));

// Dependencies import JavaScript for random numbers. Grading must not need it.
const imports = {};
for (const { module: source, name } of WebAssembly.Module.imports(module)) {
  imports[source] ??= {};
  imports[source][name] = () => {
    throw new Error(`the test called the import ${name}`);
  };
}
process.exitCode = new WebAssembly.Instance(module, imports).exports.main(0, 0);
