import asyncio
import os
import shutil

import mcp

from tests import tiny
from tests.support import COMMAND, NOTE, traces


def test_the_sdks_client_lists_searches_asks_and_remembers(workspace, note, home, write, tmp_path, monkeypatch):
    tiny.write(model := tmp_path / "short.gguf", context=640)  # It writes until its context is full.
    monkeypatch.setenv("KPEDGE_MODEL", str(model))
    workspace.add(note)
    expected = workspace.ask("What is the cat called?", packs=["note"]).text
    server = mcp.StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "mcp"], env=dict(os.environ))

    async def talk():
        async with mcp.Client(server) as client:

            async def use(tool, **arguments):
                return (await client.call_tool(tool, arguments)).structured_content

            tools = {tool.name: tool.annotations.read_only_hint for tool in (await client.list_tools()).tools}
            assert {name for name, reads in tools.items() if not reads} == {"remember", "forget"}
            assert await use("remember", fact="The gate code is 4412.") == {"pack": "facts"}
            assert [pack["name"] for pack in (await use("list_packs"))["result"]] == ["facts", "note"]
            assert (await use("search", query="gate code", k=1))["result"][0]["text"] == "The gate code is 4412."
            answer = await use("ask", question="What is the cat called?", packs=["note"])
            assert (answer["answer"], answer["sources"][0]["text"]) == (expected, NOTE)
            assert answer["nearest"] == [] and {"verdict", "calculation"} <= answer.keys()
            checked = await use("check", text="The gate code is 4412.", packs=[])
            assert (checked["verdict"], checked["sources"][0]["pack"]) == ("supported", "facts")
            failed = await client.call_tool("ask", {"question": "Who?", "packs": ["none"]})
            assert failed.is_error and "no pack 'none'" in failed.content[0].text

            assert [each["title"] for each in (await use("list_documents", pack="note"))["result"]] == ["note"]
            assert await use("forget", fact="the gate code is 4412") == {"pack": "facts"}
            assert not traces(home, "4412.")
            assert (await client.call_tool("forget", {"fact": "No such fact."})).is_error

            note.write_text("The dog is called Rex.")
            async with asyncio.timeout(60):  # Nothing asks about it meanwhile.
                while "Rex" not in workspace.show("note", text=True).files[0].text:
                    await asyncio.sleep(0.1)
            workspace.add(gone := write("away/gone.txt", "The tide is at noon."), lazy=True)
            shutil.rmtree(gone.parent)
            found = await client.call_tool("search", {"query": "tide"})
            [notice] = found.structured_content["notices"]
            assert "gone.txt cannot be reached" in notice and found.content[-1].text == notice

    asyncio.run(talk())
