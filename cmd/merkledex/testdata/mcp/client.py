"""Calls every tool of `merkledex mcp`, in the working folder, with the official client."""

import asyncio
import os
import pathlib
import sys

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

CALLS = {
    "search": {"query": "send a request again"},
    "grep": {"pattern": "func Re"},
    "definitions": {"name": "Retry"},
    "references": {"name": "Retry"},
    "outline": {"path": "retry.go"},
    "context": {"query": "send a request again"},
    "history": {"query": "failed request"},
}


async def main():
    server = StdioServerParameters(command=sys.argv[1], args=["mcp"], env=dict(os.environ))
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        tools = (await session.list_tools()).tools
        assert {tool.name for tool in tools} == set(CALLS), tools
        for name, arguments in CALLS.items():
            result = await session.call_tool(name, arguments)  # this checks the output schema
            assert "Retry" in result.content[0].text and "Retry" in str(result.structured_content), result

        pathlib.Path("new.py").write_text("def walrus(): pass\n")
        result = await session.call_tool("search", {"query": "walrus"})
        assert result.structured_content["hits"][0]["path"] == "new.py", result
        assert (await session.call_tool("outline", {"path": "../outside.go"})).is_error
        print(f"all {len(tools)} tools answer")


asyncio.run(main())
