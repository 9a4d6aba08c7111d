"""Ann fixes a bug, and Bob's checkout gets her fix from PostgreSQL. It needs the `postgres` extra.

    python examples/team_memory.py postgresql://localhost/team

It needs a database with pgvector and a sandbox, but no key. The search downloads a model of 90 MB,
and keeps it only if you set HF_HOME or HF_HUB_CACHE.
"""

import json
import os
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

BUGGY = "def total(price, count):\n    return price + count\n"
TESTS = """from prices import total

def test_total():
    assert total(5, 3) == 15
    assert total(7, 2) == 14
"""
REQUEST = "The invoice total is too low"
REWORDED = "the bill shows the wrong sum"


def colleague(home):
    """Makes a checkout, and returns a way to run DevAssist on it as if on another machine."""
    checkout = home / "shop"
    checkout.mkdir(parents=True)
    (checkout / "prices.py").write_text(BUGGY)
    (checkout / "test_prices.py").write_text(TESTS)

    def devassist(*arguments):
        command = [sys.executable, "-I", "-m", "devassist", *arguments, "--json"]
        env = os.environ | {"DEVASSIST_HOME": str(home / "devassist")}
        done = subprocess.run(command, cwd=checkout, env=env, capture_output=True, text=True)
        # A store or a model that fails costs a run only a warning.
        if done.returncode or "warning" in done.stderr.lower():
            sys.exit(done.stderr or done.stdout)
        return json.loads(done.stdout)

    return devassist


def configure(folder, url):
    """Checkouts with the same git remote need no `project`."""
    config = folder / "config/devassist/config.toml"
    config.parent.mkdir(parents=True)
    config.write_text(
        f'[memory.postgres]\nurl = {json.dumps(url)}\nproject = "example-{uuid.uuid4()}"\n'
    )
    os.environ["XDG_CONFIG_HOME"] = str(folder / "config")
    os.environ.setdefault("HF_HOME", str(folder / "models"))


def share(ann, bob):
    first = ann("fix", ".", REQUEST, "--model", "offline")
    print(f"Ann's fix took {first['iterations']} turns:\n{first['patch']}")

    found = bob("memory", "--search", REWORDED)["episodes"]
    if not found:
        sys.exit("The search by meaning did not find Ann's run.")
    print(f"Bob searches for {REWORDED!r}, and finds {found[0]['request']!r}.")

    second = bob("fix", ".", REQUEST, "--model", "offline")
    if second["iterations"] or second["patch"] != first["patch"]:
        sys.exit("Bob's run did not reuse Ann's fix.")
    print(f"Bob's fix took no turn: {second['summary']}")


def main(url):
    with tempfile.TemporaryDirectory() as folder:
        configure(Path(folder), url)
        ann, bob = colleague(Path(folder, "ann")), colleague(Path(folder, "bob"))
        try:
            share(ann, bob)
        finally:
            ann("memory", "--forget-all")


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if sys.argv[1:] else __doc__)
