"""Loopback servers that play a script in each vendor's protocol, and enforce its rules."""

from .chat import Chat
from .gemini import Gemini
from .messages import Messages
from .ollama import Ollama
from .responses import Responses

APIS = {
    "gemini": Gemini,
    "openai": Responses,
    "anthropic": Messages,
    "ollama": Ollama,
    "chat": Chat,
}
