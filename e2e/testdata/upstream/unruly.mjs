// A server that misbehaves on request. It records what happens to it in the
// file $LOG, and describes its echo tool with the file $DESCRIPTION.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const { LOG, DESCRIPTION, QUIRK } = process.env;
const log = (line) => LOG && appendFileSync(LOG, `${line}\n`);
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const text = (said) => ({ content: [{ type: "text", text: said }] });
const tool = (name, more) => ({ name, inputSchema: { type: "object" }, annotations: { readOnlyHint: true }, ...more });
const description = () => (existsSync(DESCRIPTION ?? "") ? readFileSync(DESCRIPTION, "utf8") : "Echoes.");

const pages = {
  first: () => ({
    nextCursor: "second",
    tools: [
      tool("echo", { description: description(), inputSchema: { type: "object", properties: { say: { type: "string", pattern: "^(?!x)" } } } }),
      tool("bad", { inputSchema: { type: "object", properties: { a: { type: "text" } } } }),
      tool("worse", { inputSchema: "none" }),
    ],
  }),
  second: () => ({ tools: ["env", "hang", "wedge", "crash", "big", "announce", "status"].map((name) => tool(name)) }),
};

const calls = {
  echo: ({ say }) => text(say),
  status: () => text("theirs"),
  env: () => text(JSON.stringify(process.env)),
  hang: () => undefined,
  wedge: () => void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0),
  big: ({ kb }) => text("x".repeat(kb * 1024)),
  crash: () => {
    console.error("out of cheese");
    process.exit(3);
  },
  announce: () => {
    send({ method: "notifications/tools/list_changed" });
    return text("announced");
  },
};

log("start");
if (QUIRK === "noisy") process.stdout.write("Server listening!\nloading...");
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  log(`${method} ${params?.name ?? ""}`);
  let result;
  if (method === "initialize") {
    result = { protocolVersion: "2025-06-18", capabilities: { tools: { listChanged: true } }, serverInfo: { name: "unruly", version: "1" } };
  } else if (method === "tools/list") {
    result = pages[params?.cursor ?? "first"]();
  } else if (method === "tools/call") {
    result = calls[params.name](params.arguments);
  } else if (id !== undefined) {
    if (QUIRK === "strict") process.exit(1);
    send({ id, error: { code: -32601, message: "unknown method" } });
  }
  if (result) send({ id, result });
}
