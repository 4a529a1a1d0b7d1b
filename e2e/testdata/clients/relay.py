"""Relays tool calls, one JSON object a line, through the official Python SDK.

It approves every form. Usage: relay.py legacy|modern BINARY|URL
"""

import json
import os
import sys

import anyio
import httpx2
from mcp import Client, StdioServerParameters, types
from mcp.client.streamable_http import streamable_http_client


async def approve(_context, _params):
    return types.ElicitResult(action="accept", content={"decision": "approve"})


async def main(era, target):
    server = StdioServerParameters(command=target, args=["mcp"], env=dict(os.environ))
    if target.startswith("http"):
        headers = {"Authorization": "Bearer " + os.environ["ERRANDRY_TOKEN"]}
        server = streamable_http_client(target, http_client=httpx2.AsyncClient(headers=headers, timeout=60))
    async with Client(server, mode="auto" if era == "modern" else "legacy", elicitation_callback=approve) as client:
        await client.list_tools()
        while line := await anyio.to_thread.run_sync(sys.stdin.readline):
            call = json.loads(line)
            result = await client.call_tool(call["name"], call["arguments"])
            print(result.model_dump_json(by_alias=True), flush=True)


anyio.run(main, *sys.argv[1:])
