"""Three projects are fixed by a worker, through Temporal. It needs the `temporal` extra.

temporal server start-dev &
python examples/batch_on_temporal.py localhost:7233
"""

import json
import os
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

DEVASSIST = [sys.executable, "-m", "devassist"]
SLIPS = {"shop": "price + count", "cafe": "price - count", "kiosk": "price // count"}
TESTS = """from prices import total

def test_total():
    assert total(5, 3) == 15
    assert total(7, 2) == 14
"""


def write_jobs(folder):
    for name, slip in SLIPS.items():
        (folder / name).mkdir()
        (folder / name / "prices.py").write_text(f"def total(price, count):\n    return {slip}\n")
        (folder / name / "test_prices.py").write_text(TESTS)
    jobs = folder / "jobs.jsonl"
    jobs.write_text("".join(json.dumps({"path": name}) + "\n" for name in SLIPS))
    return jobs


def main(address):
    with tempfile.TemporaryDirectory() as folder:
        os.environ["DEVASSIST_HOME"] = f"{folder}/home"
        server = ["--temporal", address, "--queue", f"example-{uuid.uuid4()}"]
        worker = [*DEVASSIST, "worker", *server, "--model", "offline", "--root", folder]
        with subprocess.Popen(worker) as process:
            try:
                batch = [*DEVASSIST, "batch", write_jobs(Path(folder)), *server]
                done = subprocess.run(batch, stdout=subprocess.PIPE, text=True, check=False)
            finally:
                process.terminate()
    results = [json.loads(line) for line in done.stdout.splitlines()]
    for result in results:
        print(result["patch"])
    return [result["status"] for result in results] != ["fixed"] * len(SLIPS)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if sys.argv[1:] else __doc__)
