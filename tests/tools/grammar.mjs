// Runs the TextMate grammar in the engine that VS Code has.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import oniguruma from "vscode-oniguruma";
import textmate from "vscode-textmate";

await oniguruma.loadWASM(readFileSync("node_modules/vscode-oniguruma/release/onig.wasm"));
const registry = new textmate.Registry({
  onigLib: Promise.resolve(oniguruma),
  loadGrammar: async () => JSON.parse(readFileSync("editors/vscode/tio.tmLanguage.json", "utf8")),
});
const grammar = await registry.loadGrammar("source.tio");

const line = 'controller C(T: type) { extern fn crc() ' +
  'initial state Idle { lazy set[i]!("a") when n!=1.5ms -> Busy } // state';
const { tokens } = grammar.tokenizeLine(line, textmate.INITIAL);
const scopeAt = (text) => tokens.findLast((token) => token.startIndex <= line.indexOf(text)).scopes.at(-1);
for (const [text, scope] of [
  ["controller", "storage.type.tio"],
  ["type", "support.type.tio"],
  ["extern", "storage.type.tio"],
  ["crc", "entity.name.function.tio"],
  ["state", "storage.type.tio"],
  ["Idle", "entity.name.type.tio"],
  ["lazy", "storage.modifier.tio"],
  ["set", "entity.name.function.action.tio"],
  ['a"', "string.quoted.double.tio"],
  ["when", "keyword.control.tio"],
  ["n!=", "source.tio"],
  ["5ms", "constant.numeric.tio"],
  ["/ state", "comment.line.double-slash.tio"],
]) {
  assert.equal(scopeAt(text), scope, text);
}
