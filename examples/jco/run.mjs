// Runs one tool of the component with jco on Node, with the MCPO_* variables of this process.
//
// Usage: node run.mjs WASM EXPORT PARAMETERS, as in: node run.mjs mcpo-tools.wasm mcpo-list-servers '[null]'

import { readFile } from "node:fs/promises";
import { dirname } from "node:path";

import { transpile } from "@bytecodealliance/jco";
import { WASIShim } from "@bytecodealliance/preview2-shim/instantiation";

const [wasm, exportName, parameters] = process.argv.slice(2);
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => name.startsWith("MCPO_")));
// jco has no read-only folders, so here only MCPO_PRIVILEGES keeps the config from being edited.
const folders = [env.MCPO_CONFIG_PATH && dirname(env.MCPO_CONFIG_PATH), env.MCPO_RESULTS_DIR].filter(Boolean);
const preopens = Object.fromEntries(folders.map((folder) => [folder, folder]));

// An application would run `jco transpile --instantiation async` once, when it is built.
const { files } = await transpile(await readFile(wasm), { name: "tools", instantiation: "async" });
const { instantiate } = await import(`data:text/javascript;base64,${Buffer.from(files["tools.js"]).toString("base64")}`);
const imports = new WASIShim({ sandbox: { env, preopens } }).getImportObject();
const tools = await instantiate((name) => WebAssembly.compile(files[name]), imports);

const camelCase = exportName.replace(/-(.)/g, (_, letter) => letter.toUpperCase());
console.log(tools[camelCase](...JSON.parse(parameters)));
