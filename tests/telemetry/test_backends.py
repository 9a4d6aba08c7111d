"""A real run into a real Jaeger, and the compose file."""

import json
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import yaml
from tracing.collector import outline
from tracing.jaeger import running_jaeger

from support.machine import eventually, for_tests
from support.scripted import FINISH, FIX, call

STACK = Path(__file__).parents[2] / "deploy" / "tracing"


def test_jaeger_gives_back_the_tree_of_a_real_run(collector, cli, script, project):
    model = script([call("get_file_content", file_path="stats.py"), FINISH], [FIX, FINISH])
    with running_jaeger() as jaeger:
        done = cli("fix", project, "--json", *model.flags)
        result = json.loads(done.stdout)
        assert (result["status"], result["warnings"]) == ("fixed", [])
        jaeger.take(collector.spans)
        eventually(lambda: len(jaeger.spans_of(result["run"])) == len(collector.spans))
        spans = jaeger.spans_of(result["run"])
    assert outline(spans) == [
        "agent_run",
        "  agent_attempt !",
        "    llm_call planner",
        "    tool_call get_file_content",
        "    tool_call finish",
        "    verifier_run tests !",
        "  agent_attempt",
        "    llm_call planner",
        "    tool_call write_file",
        "    tool_call finish",
        "    verifier_run tests",
        "    verifier_run critic",
    ]
    tokens = sum(int(span.attributes.get("gen_ai.usage.input_tokens", 0)) for span in spans)
    assert tokens == result["usage"]["input_tokens"] > 0
    for text in ("len(values)", "stats.py", "divided by", str(project)):
        assert text in model.everything_sent + done.stdout + str(done.args)
        assert text.encode() not in collector.everything


def test_the_compose_file_feeds_both_and_listens_on_loopback():
    program = for_tests("compose") / "bin" / "docker-compose"
    printed = subprocess.check_output([program, "config", "--format", "json"], cwd=STACK)
    services = json.loads(printed)["services"]
    ports = [port for service in services.values() for port in service["ports"]]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    [mount] = services["collector"]["volumes"]
    assert services["collector"]["command"] == [f"--config={mount['target']}"]
    config = yaml.safe_load(Path(mount["source"]).read_text())
    exporters = config["service"]["pipelines"]["traces"]["exporters"]
    hosts = {urlsplit(config["exporters"][name]["endpoint"]).hostname for name in exporters}
    assert hosts == {"jaeger", "phoenix"} == services.keys() - {"collector"}
