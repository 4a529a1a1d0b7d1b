// Waits for an order on standard input, then runs one script as `node FILE`
// would. If the script exports a function, it calls that and keeps the value.
"use strict";
{
  const fs = require("node:fs");
  const { pathToFileURL } = require("node:url");
  /** @type {any} Module._load is the only way to make a file `require.main`. */
  const Module = require("node:module");

  /**
   * @typedef {object} Order
   * @property {string} entry
   * @property {Record<string, string>} secrets
   * @property {string} marker
   * @property {string} result
   * @property {string} document
   */

  const ORDER_DIGITS = 10;
  const MODULE_SYNTAX = /^[ \t]*(import|export)( +\w| *[{*"'])|\bimport\.meta\b/m;
  // A file that seems to export its function is not made the main module, or an
  // `if (require.main === module)` in it would do the work a second time.
  const EXPORTS_FUNCTION =
    /\bexports\.(execute|default)\b|\bmodule\.exports\s*=\s*([^{\s]|\{[^}]*\bexecute\b)|\bexport\s[^;(=]*\b(execute|default)\b/;

  /**
   * Reads no further than it must: the rest of the input is the script's.
   * @param {number} size
   */
  const read = (size) => {
    const buffer = new Uint8Array(size);
    for (let filled = 0; filled < size; ) {
      const count = fs.readSync(0, buffer, filled, size - filled, null);
      if (count === 0) process.exit(0);
      filled += count;
    }
    return Buffer.from(buffer.buffer).toString();
  };

  /**
   * @param {string} entry
   * @returns {Promise<any>} what the file exports
   */
  const load = async (entry) => {
    const source = fs.readFileSync(entry, "utf8");
    const isMain = !EXPORTS_FUNCTION.test(source);
    process.argv[1] = isMain ? entry : "errandry";
    if (entry.endsWith(".cjs") || !(entry.endsWith(".mjs") || MODULE_SYNTAX.test(source))) {
      try {
        return Module._load(entry, null, isMain);
      } catch (error) {
        if (!String(error).includes(`require() of ES Module ${entry}`)) throw error;
      }
    }
    return { ...(await import(pathToFileURL(entry).href)) };
  };

  /**
   * Exits once what was printed has left, whatever timers and sockets remain.
   * @param {number} code
   */
  const exit = (code) => process.stdout.write("", () => process.stderr.write("", () => process.exit(code)));

  /** Node compiles its own code on first use. That is paid for now, while nobody waits. */
  const rehearse = async () => {
    await import("node:path");
    require("node:child_process");
    new console.Console(new (require("node:stream").PassThrough)()).log("%o", {});
    for (const stream of [process.stdout, process.stderr]) stream.write("");
    if (process.platform === "win32") return;
    await load(fs.realpathSync.native("/dev/null"));
    delete Module._cache["/dev/null"];
    fs.writeFileSync("/dev/null", "");
  };

  const main = async () => {
    await rehearse();
    process.execArgv = [];
    for (const name of ["require", "module", "exports", "__filename", "__dirname"]) Reflect.deleteProperty(globalThis, name);

    /** @type {Order} */
    const order = JSON.parse(read(Number(read(ORDER_DIGITS))));
    Object.assign(process.env, order.secrets);
    const exported = await load(fs.realpathSync.native(order.entry));
    const candidates = [exported, exported?.execute, exported?.default, exported?.default?.execute, exported?.default?.default];
    const execute = candidates.find((candidate) => typeof candidate === "function");
    if (!execute) {
      // Exiting outright skips a teardown that takes longer than most scripts.
      process.on("beforeExit", () => process.listenerCount("beforeExit") === 1 && process.exit());
      return;
    }

    process.stdout.write(order.marker);
    const { params, context } = JSON.parse(order.document);
    const owner = execute === exported?.default?.execute ? exported.default : exported;
    fs.writeFileSync(order.result, JSON.stringify(await execute.call(owner, params, context)) ?? "");
    exit(Number(process.exitCode ?? 0));
  };

  main().catch((error) => {
    console.error(String(error?.stack ?? error).replace(/\n\s+at .*(\[eval\]|node:internal).*/g, ""));
    exit(1);
  });
}
