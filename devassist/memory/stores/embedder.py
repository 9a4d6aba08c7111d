"""Text as a vector, from a small sentence model that ONNX Runtime runs on this machine."""

import functools
import hashlib
import os
from pathlib import Path

from ...util.text import one_line
from .base import StoreFault

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
MOST_TOKENS = 256


class Embedder:
    """A loaded sentence model with its tokenizer."""

    def __init__(self, weights: Path, tokenizer: Path) -> None:
        # Set before the import, at which the runtime would otherwise report to its maker.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime  # type: ignore[import-untyped]
        from tokenizers import Tokenizer, Truncation

        onnxruntime.disable_telemetry_events()
        with weights.open("rb") as file:
            # By content, since one model goes by several names and folders in a team.
            self.id = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        settings = Tokenizer.from_file(tokenizer)
        settings.truncation, settings.padding = Truncation(MOST_TOKENS), None
        self._tokenizer = settings.compile()
        options = onnxruntime.SessionOptions()
        options.log_severity_level, options.intra_op_num_threads = 3, 1
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])

    def embed(self, text: str) -> list[float]:
        """The text's vector: the mean of its tokens' vectors."""
        tokens = self._tokenizer.encode(text)
        offered = {
            "input_ids": [tokens.ids],
            "attention_mask": [tokens.attention_mask],
            "token_type_ids": [tokens.type_ids],
        }
        inputs = {each.name: offered[each.name] for each in self._session.get_inputs()}
        output = self._session.run(None, inputs)[0][0]
        return [float(x) for x in (output.mean(axis=0) if output.ndim == 2 else output)]


@functools.cache
def load_embedder(model: str) -> Embedder:
    """Load a model, once for the process.

    `model` is a folder's full path, or a name on Hugging Face.
    """
    try:
        folder = Path(os.path.expanduser(model))
        if folder.is_absolute():
            weights = folder / "onnx" / "model.onnx"
            weights = weights if weights.exists() else folder / "model.onnx"
            embedder = Embedder(weights, folder / "tokenizer.json")
        else:
            embedder = Embedder(_fetch(model, "onnx/model.onnx"), _fetch(model, "tokenizer.json"))
        embedder.embed("word " * MOST_TOKENS)  # A model of the wrong kind fails here, not later.
    except Exception as error:  # The runtime, the tokenizer and the hub share no narrower class.
        raise StoreFault(f"cannot load {model}: {one_line(str(error), 200)}") from None
    return embedder


def _fetch(model: str, name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(model, name)
    return Path(cached if isinstance(cached, str) else hf_hub_download(model, name))
