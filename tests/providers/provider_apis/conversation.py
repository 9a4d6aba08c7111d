from devassist import Message, ModelRequest, ToolSpec
from devassist.models.replies import as_history, tidied

READ = ToolSpec(
    "read",
    "Read a file.",
    {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
)


class Conversation:
    """Keeps a history as the loop does."""

    def __init__(self, model, api):
        self.model, self.api = model, api
        self.history = [Message(role="user", text="Fix it.")]

    def request(self, **changes):
        usual = {"system": "Be brief.", "tools": [READ], "max_output_tokens": 4321, "timeout": 60}
        return ModelRequest(messages=tuple(self.history), **usual | changes)

    def turn(self, **changes):
        reply = tidied(self.model.complete(self.request(**changes)), self.history, [READ])
        said = as_history(reply)
        results = [Message(role="tool", text=f"result of {c.id}", answers=c) for c in said.calls]
        self.history += [said, *(results or [Message(role="user", text="Go on.")])]
        return reply
