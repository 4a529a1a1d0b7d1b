import { readFile } from "node:fs/promises";
import { join } from "node:path";

/**
 * Replaces each {{name}} with that input. A list becomes one bullet a line.
 * @param {Record<string, unknown>} params
 * @param {{ capability: { path: string } }} context
 */
export default async function execute(params, { capability }) {
  const template = await readFile(join(capability.path, "template.txt"), "utf8");
  const text = template.replace(/\{\{(\w+)\}\}/g, (_, name) => {
    const value = params[name] ?? "";
    return Array.isArray(value) ? value.map((item) => `- ${item}`).join("\n") : String(value);
  });
  return { text };
}
