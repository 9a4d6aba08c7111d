"""Real model servers on loopback, installed on first use into a cache outside the repository."""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx2
import platformdirs

CACHE = platformdirs.user_cache_path("devassist-live")
TINY, SMALL = "SmolLM2-135M-Instruct", "SmolLM2-1.7B-Instruct"
MODEL, SMALL_MODEL = "smollm2-live", "smollm2-tools"
CONTEXT_LENGTH = 8192
# Ollama offers tools only to a model whose template mentions them, and this one's does not.
TEMPLATE = """<|im_start|>system
{{ .System }}{{ range .Tools }}
{{ .Function.Name }}{{ end }}<|im_end|>
{{ range .Messages }}{{ if ne .Role "system" }}<|im_start|>{{ .Role }}
{{ .Content }}{{ range .ToolCalls }}<tool_call>
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
</tool_call>{{ end }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
"""
SMALL_TEMPLATE = """<|im_start|>system
{{ .System }}{{ if .Tools }}

TOOL_PROMPT{{ end }}<|im_end|>
{{ range .Messages }}{{ if eq .Role "tool" }}<|im_start|>user
<tool_response>{{ .Content }}</tool_response><|im_end|>
{{ else if ne .Role "system" }}<|im_start|>{{ .Role }}
{{ .Content }}{{ if .ToolCalls }}<tool_call>[{{ range $i, $call := .ToolCalls }}\
{{ if $i }}, {{ end }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}\
{{ end }}]</tool_call>{{ end }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
"""


def run(*command, **how):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **how)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def installed(package, program):
    """Each in its own prefix: Ollama crashes if it finds llama.cpp's copy of ggml."""
    path = CACHE / package / "bin" / program
    if not path.exists():
        assert shutil.which("micromamba"), "the live tests need micromamba on PATH"
        cpu_build = f"{package}=*=cpu*"
        run("micromamba", "create", "-y", "-p", CACHE / package, "-c", "conda-forge", cpu_build)
    return path


def download_weights(name):
    folder, client = CACHE / name, CACHE / "hub-client"
    files = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
    files.append("README.md")
    if not all((folder / file).exists() for file in files):
        run(sys.executable, "-m", "venv", client)
        run(client / "bin" / "pip", "install", "huggingface_hub")
        repository = f"HuggingFaceTB/{name}"
        run(client / "bin" / "hf", "download", repository, *files, "--local-dir", folder)
    return folder


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def serving(command, ready_url, environment=None):
    log = CACHE / f"{Path(command[0]).name}.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            list(map(str, command)),
            env=environment,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + 120
        while not is_ready(ready_url):
            assert server.poll() is None and time.monotonic() < deadline, f"see {log}"
            time.sleep(0.2)
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)  # Ollama runs each model in a child.
        server.wait()


def is_ready(url):
    with contextlib.suppress(httpx2.TransportError):
        return httpx2.get(url, trust_env=False).is_success
    return False


@contextlib.contextmanager
def ollama(model=MODEL, weights=TINY, template=TEMPLATE, quantised=None, is_greedy=False):
    """Yields its URL, and the GGUF file that it made of the weights."""
    program, url = installed("ollama", "ollama"), f"http://127.0.0.1:{free_port()}"
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(CACHE),
        "OLLAMA_HOST": url,
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_CONTEXT_LENGTH": str(CONTEXT_LENGTH),
    }
    modelfile = CACHE / f"{model}.Modelfile"
    recipe = (
        f'FROM {download_weights(weights)}\nTEMPLATE """{template}"""\n'
        "PARAMETER num_thread 1\nPARAMETER stop <|im_end|>\nPARAMETER seed 1\n"
        + ("PARAMETER top_k 1\nPARAMETER repeat_penalty 1\n" if is_greedy else "")
    )
    with serving([program, "serve"], url, environment):
        is_made = f"{model}:" in run(program, "list", env=environment)
        if not (is_made and modelfile.exists() and modelfile.read_text() == recipe):
            modelfile.write_text(recipe)
            flags = ["--quantize", quantised] if quantised else []
            run(program, "create", model, "-f", modelfile, *flags, env=environment)
        shown = run(program, "show", model, "--modelfile", env=environment)
        yield url, re.search(r"^FROM (.+)$", shown, re.MULTILINE)[1]


@contextlib.contextmanager
def llama_server(gguf):
    program, port = installed("llama.cpp", "llama-server"), free_port()
    command = [program, "--model", gguf, "--host", "127.0.0.1", "--port", port]
    command += ["--threads", 1, "--parallel", 1, "--ctx-size", CONTEXT_LENGTH, "--seed", 1]
    with serving(command, f"http://127.0.0.1:{port}/health"):
        yield f"http://127.0.0.1:{port}"


def small_template():
    """SmolLM2's own ChatML, with the prompt for tools that its model card gives."""
    card = (download_weights(SMALL) / "README.md").read_text()
    prompt = re.search(r'system_prompt = Template\("""(.*?)"""', card, re.DOTALL)[1]
    return SMALL_TEMPLATE.replace("TOOL_PROMPT", prompt.replace("{{ tools }}", "{{ .Tools }}"))


def small_model():
    """Ollama with the model that was trained to call tools, at 8 bits a weight.

    The llama-server of conda-forge is built without AVX, and is too slow for it.
    """
    return ollama(SMALL_MODEL, SMALL, small_template(), quantised="q8_0", is_greedy=True)
