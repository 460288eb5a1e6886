// Run by `npx --call`. Says where the package's commands are, and which of them npx would run by itself.
const { readFileSync } = require("node:fs");
const { join } = require("node:path");

const folder = process.env.PATH.split(":").find((folder) => folder.startsWith(process.env.npm_config_cache));
const manifest = (...parts) => JSON.parse(readFileSync(join(folder, ...parts, "package.json"), "utf8"));
const [name] = Object.keys(manifest("..", "..").dependencies);
const { bin = {}, name: published = name } = manifest("..", name);
const unscoped = published.split("/").at(-1);
const commands = typeof bin === "string" ? { [unscoped]: bin } : bin;
const hasOneProgram = new Set(Object.values(commands)).size === 1;
const command = hasOneProgram ? Object.keys(commands)[0] : Object.keys(commands).find((key) => key === unscoped);
console.log(`\n${JSON.stringify({ folder, command })}`);
