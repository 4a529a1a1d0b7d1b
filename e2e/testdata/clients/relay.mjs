// Relays tool calls, one JSON object a line, through the official TypeScript SDK.
// It approves every form. Usage: relay.mjs SDK_FOLDER legacy|modern BINARY|URL
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const [folder, era, target] = process.argv.slice(2);
const load = (name) => createRequire(folder + "/")("@modelcontextprotocol/" + name);
const modern = era === "modern";
const sdk = modern
  ? { ...load("client"), ...load("client/stdio") }
  : { ...load("sdk/client/index.js"), ...load("sdk/client/stdio.js"), ...load("sdk/client/streamableHttp.js") };

const client = new sdk.Client(
  { name: "typescript", version: "1" },
  { capabilities: { elicitation: { form: {} } }, ...(modern && { versionNegotiation: { mode: "auto" } }) },
);
client.setRequestHandler(modern ? "elicitation/create" : load("sdk/types.js").ElicitRequestSchema, () => ({
  action: "accept",
  content: { decision: "approve" },
}));
const headers = { Authorization: `Bearer ${process.env.ERRANDRY_TOKEN}` };
await client.connect(
  target.startsWith("http")
    ? new sdk.StreamableHTTPClientTransport(new URL(target), { requestInit: { headers } })
    : new sdk.StdioClientTransport({ command: target, args: ["mcp"], env: process.env }),
);
await client.listTools();
for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await client.callTool(JSON.parse(line))));
}
await client.close();
