import json

from support.cli import cli_json


def test_an_mcp_tool_list_that_goes_on_gets_a_warning(tmp_path):
    def warnings(cursor):
        page = {"tools": [{"name": "a", "inputSchema": {"type": "object"}}], "nextCursor": cursor}
        (tmp_path / "tools.json").write_text(json.dumps({"result": page}))
        return cli_json(tmp_path, "inspect", "--tools", "tools.json").get("warnings")

    assert "only the first page" in warnings("2")[0]
    assert not warnings(None)
