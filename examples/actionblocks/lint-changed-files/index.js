const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");

/** @type {Record<string, string[]>} by extension; each prints nothing for a good file */
const LINTERS = {
  ".go": ["gofmt", "-d"],
  ".js": ["node", "--check"],
  ".mjs": ["node", "--check"],
  ".py": ["python3", "-I", "-c", "import ast, sys; ast.parse(open(sys.argv[1], 'rb').read(), sys.argv[1])"],
  ".sh": ["sh", "-n"],
};

/** @param {string[]} args */
function git(...args) {
  const listed = spawnSync("git", ["-c", "core.fsmonitor=false", ...args, "-z"], { encoding: "utf8" });
  if (listed.status !== 0) throw new Error(`pass files, since git cannot list the changed ones: ${listed.stderr}`);
  return listed.stdout.split("\0").filter(Boolean);
}

function changedFiles() {
  const staged = git("diff", "--cached", "--name-only", "--relative");
  const unstaged = git("ls-files", "--modified", "--others", "--exclude-standard");
  return [...new Set([...staged, ...unstaged])].filter((file) => fs.existsSync(file));
}

/**
 * @param {string} file
 * @returns {{ failed: boolean, says: string }}
 */
function lint(file) {
  const linter = LINTERS[path.extname(file)];
  if (!fs.existsSync(file)) return { failed: true, says: "no such file" };
  if (!linter) return { failed: false, says: "skipped, no linter for this kind of file" };
  // An absolute path cannot be mistaken for an option.
  const run = spawnSync(linter[0], [...linter.slice(1), path.resolve(file)], { encoding: "utf8" });
  if (run.error) return { failed: false, says: `skipped, ${linter[0]} is not installed` };
  const complaints = (run.stdout + run.stderr).trim();
  return { failed: run.status !== 0 || complaints !== "", says: complaints || "ok" };
}

/** @param {{ files?: string[] }} params */
exports.execute = ({ files = changedFiles() }) => {
  const results = files.map((file) => ({ file, ...lint(file) }));
  return {
    report: results.map(({ file, says }) => `${file}: ${says}`).join("\n"),
    problems: results.filter(({ failed }) => failed).length,
  };
};
