"""A model reads a ticket through an MCP server, and fixes the bug. It needs the `mcp` extra.

It needs a sandbox, but no key: the model is a script, which reads no config and leaves no record.
"""

import sys
import tempfile
from pathlib import Path

from devassist.testing import ScriptedModel, call

# In your config, this is the table [mcp_servers.tracker].
TRACKER = {
    "command": sys.executable,
    "args": [str(Path(__file__).resolve().with_name("mcp_tracker.py"))],
    "scope": "read",
}
BUGGY = "def total(price, count):\n    return price + count\n"
TESTS = "from prices import total\n\ndef test_total():\n    assert total(5, 3) == 15\n"

model = ScriptedModel(
    call("tracker_read_ticket", number="seven"),  # DevAssist refuses it, by the server's schema.
    call("tracker_read_ticket", number=7),
    call("write_file", file_path="prices.py", content=BUGGY.replace("+", "*")),
    call("finish", summary="The total multiplies, as ticket 7 asks."),
)
with tempfile.TemporaryDirectory() as project:
    Path(project, "prices.py").write_text(BUGGY)
    Path(project, "test_prices.py").write_text(TESTS)
    result = model.run("fix", project, "Fix ticket 7.", mcp_servers={"tracker": TRACKER})

# A server that does not start costs a run only a warning.
if result.status != "fixed" or result.warnings:
    sys.exit("\n".join([f"{result.status}: {result.summary}", *result.warnings]))
refusal, ticket, *_ = model.results
print(f"A bad call: {refusal}\nA good call: {ticket}\n{result.patch}")
if not (refusal.startswith("Error:") and "should be 15" in ticket):
    sys.exit("The server's tool did not answer as it should.")
