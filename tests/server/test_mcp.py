import asyncio
import os

import mcp

from tests.support import COMMAND, NOTE


def test_the_sdks_client_lists_searches_asks_and_remembers(workspace, note):
    workspace.add(note)
    expected = workspace.ask("What is the cat called?", packs=["note"]).text
    server = mcp.StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "mcp"], env=dict(os.environ))

    async def talk():
        async with mcp.Client(server) as client:

            async def use(tool, **arguments):
                return (await client.call_tool(tool, arguments)).structured_content

            tools = {tool.name: tool.annotations.read_only_hint for tool in (await client.list_tools()).tools}
            assert tools == {"list_packs": True, "search": True, "ask": True, "remember": False}
            assert await use("remember", fact="The gate code is 4412.") == {"pack": "facts"}
            assert [pack["name"] for pack in (await use("list_packs"))["result"]] == ["facts", "note"]
            assert (await use("search", query="gate code", k=1))["result"][0]["text"] == "The gate code is 4412."
            answer = await use("ask", question="What is the cat called?", packs=["note"])
            assert (answer["answer"], answer["sources"][0]["text"]) == (expected, NOTE)
            failed = await client.call_tool("ask", {"question": "Who?", "packs": ["none"]})
            assert failed.is_error and "no pack 'none'" in failed.content[0].text

    asyncio.run(talk())
