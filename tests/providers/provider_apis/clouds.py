"""The vendors' APIs at the addresses, and with the credentials, that the clouds give them."""

import base64
import json
import struct
import zlib

from .gemini import Gemini
from .messages import Messages
from .responses import Responses
from .server import KEY, require

VERTEX = "/projects/shop/locations/global/publishers"


def aws_frame(payload, **headers):
    packed = b""
    for name, value in headers.items():
        label = f":{name.replace('_', '-')}".encode()
        packed += bytes([len(label)]) + label + struct.pack(">BH", 7, len(value)) + value.encode()
    body = packed + json.dumps(payload).encode()
    frame = struct.pack(">II", len(body) + 16, len(packed))
    frame += struct.pack(">I", zlib.crc32(frame)) + body
    return frame + struct.pack(">I", zlib.crc32(frame))


class HostedMessages(Messages):
    def check(self, path, headers, body):
        super().check(path, headers, body)
        require("cache_control" not in body, "a breakpoint is on a block")
        require("cache_control" in body["messages"][-1]["content"][-1], "the history is cached")
        require(json.dumps(body).count("cache_control") <= 2, "old breakpoints are gone")


class Bedrock(HostedMessages):
    content_type = "application/vnd.amazon.eventstream"
    stream_error = aws_frame(
        {"message": "Wait"}, message_type="exception", exception_type="throttlingException"
    )

    def frame(self, event):
        encoded = base64.b64encode(json.dumps(event).encode()).decode()
        return aws_frame({"bytes": encoded}, message_type="event", event_type="chunk")

    def check_address(self, path, headers, body):
        require(path == "/model/claude-small/invoke-with-response-stream", path)
        is_signed = "/eu-west-1/bedrock/aws4_request" in headers["Authorization"]
        require(is_signed or headers["Authorization"] == f"Bearer {KEY}", "credentials are sent")


class VertexClaude(HostedMessages):
    def check_address(self, path, headers, body):
        require(path == f"/v1{VERTEX}/anthropic/models/claude-small:streamRawPredict", path)
        require(headers["Authorization"] == f"Bearer {KEY}", "the token is sent")


class VertexGemini(Gemini):
    def check_address(self, path, headers):
        require(path == f"/v1beta1{VERTEX}/google/models/small:streamGenerateContent?alt=sse", path)
        require(headers["Authorization"] == f"Bearer {KEY}", "the token is sent")


class Azure(Responses):
    root = "/openai/deployments/small?api-version=2024-10-21"

    def check_address(self, path, headers):
        require(path == "/openai/v1/responses?api-version=v1", path)
        require(KEY in (headers["api-key"] or headers["Authorization"]), "the key is sent")


class Foundry(HostedMessages):
    root = "/anthropic"

    def check_address(self, path, headers, body):
        require(path == "/anthropic/v1/messages", path)
        require(KEY in (headers["api-key"] or headers["Authorization"]), "the key is sent")
