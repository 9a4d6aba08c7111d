"""The repair benchmark: real bugs, whole projects, seeded slips and algorithms, reported apart.

Flags that it does not know go to `devassist fix`. Results are appended to a file, and a run
with the same model and flags takes up where the last one stopped.
"""

import argparse
import json
import os
import queue
import re
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from random import Random

import platformdirs

sys.path.insert(1, str(Path(__file__).resolve().parents[1]))

from common import COMMAND, describe_machine

# isort: split
from algorithms import algorithm_bugs
from real import real_bugs
from seeded import LIBRARIES, seeded_bugs
from summary import grouped, summarise
from trial import Trials
from whole_projects import project_bugs
from workshop import Workshop

OFFLINE_GROUPS = ("real", "seeded", "algorithms")
GROUPS = (*OFFLINE_GROUPS, "projects")


def parse_arguments():
    parser = argparse.ArgumentParser("benchmarks/repair", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--cases", type=Path, metavar="DIR", help="holds cases.json, and perhaps projects.json")
    add("--groups", help=f"of {','.join(GROUPS)}; by default all that can be run")
    add("--split", choices=("dev", "held", "all"), default="all", help="of slips and algorithms")
    add("--only", action="append", default=[], metavar="NAME", help="one bug; repeatable")
    add("--jobs", type=int, default=1, metavar="N", help="each gets its share of the cores")
    add("--model", default="offline", metavar="SPEC", help="by default, on real and projects")
    add("--command", default=COMMAND, metavar="PATH", help="the devassist to measure")
    add("--cache", type=Path, default=platformdirs.user_cache_path("devassist-bench"))
    add("--results", type=Path, metavar="FILE", help="default: results.jsonl in the cache")
    add("--uncommitted", action="store_true", help="leave each slip as an uncommitted change")
    add("--locate-only", action="store_true", help="rank the suspects, and repair nothing")
    add("--summary", action="store_true", help="print the results so far, and run nothing")
    options, flags = parser.parse_known_args()
    options.results = options.results or options.cache / "results.jsonl"
    if options.groups:
        options.groups = options.groups.split(",")
    elif options.model != "offline":
        options.groups = ["real"]
        if options.cases and (options.cases / "projects.json").is_file():
            options.groups.append("projects")
    else:
        options.groups = OFFLINE_GROUPS if options.cases else ["algorithms"]
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}")
    if not options.cases and set(options.groups) != {"algorithms"}:
        parser.error("all groups but the algorithms need --cases")
    if options.cases and not (options.cases / "cases.json").is_file():
        parser.error(f"{options.cases} has no cases.json")
    if "projects" in options.groups and not (options.cases / "projects.json").is_file():
        parser.error(f"{options.cases} has no projects.json")
    if "projects" in options.groups and options.locate_only:
        parser.error("--locate-only needs failing tests, which the projects lack")
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    return options, flags


def choose(workshop, options):
    """The bugs, with each library spread evenly, so that any first part is a fair sample."""
    bugs, only = [], options.only
    if "real" in options.groups:
        bugs += real_bugs(workshop, only)
    if "projects" in options.groups:
        bugs += project_bugs(workshop)
    if "seeded" in options.groups:
        named = [name for name in LIBRARIES if any(re.fullmatch(rf"{name}-\d+", o) for o in only)]
        bugs += seeded_bugs(workshop, options.split, named if only else LIBRARIES)
    if "algorithms" in options.groups:
        bugs += algorithm_bugs()
    bugs = [bug for bug in bugs if options.split == "all" or bug["split"] in (None, options.split)]
    bugs = [bug for bug in bugs if not only or bug["name"] in only]
    random, placed = Random(0), []
    for _, group in grouped(bugs, "group"):
        for _, some in grouped(group, "library"):
            random.shuffle(some)
            placed += [((i + random.random()) / len(some), bug) for i, bug in enumerate(some)]
    return [bug for _, bug in sorted(placed, key=lambda pair: pair[0])]


def pinned_pool(jobs):
    """Threads with cores of their own, which the processes that they start inherit."""
    if not hasattr(os, "sched_setaffinity"):
        return ThreadPoolExecutor(jobs)
    cores, shares = sorted(os.sched_getaffinity(0)), queue.SimpleQueue()
    for job in range(jobs):
        shares.put(cores[job % len(cores) :: jobs])
    return ThreadPoolExecutor(jobs, initializer=lambda: os.sched_setaffinity(0, shares.get()))


def read(results):
    return [json.loads(line) for line in results.read_text().splitlines()]


def main():
    options, flags = parse_arguments()
    if options.summary:
        if not options.results.exists():
            sys.exit(f"There are no results in {options.results}")
        return summarise(read(options.results))
    describe_machine()
    workshop = Workshop(options.cache, options.cases)
    if options.groups != ["projects"]:  # Each of those has its own environment.
        workshop.install()
    if not (bugs := choose(workshop, options)):
        sys.exit("No bug matches.")
    mode = "locate-only" if options.locate_only else options.model
    setup = " ".join([mode, *["--uncommitted"] * options.uncommitted, *flags])
    options.results.touch()
    done = {row["name"] for row in read(options.results) if row["setup"] == setup}
    if kept := sum(bug["name"] in done for bug in bugs):
        print(f"{kept} results are kept from {options.results}; delete it to measure afresh.")
    trials, pool = Trials(workshop, options, flags), pinned_pool(options.jobs)
    running = {pool.submit(trials.run, b): b["name"] for b in bugs if b["name"] not in done}
    try:
        for number, future in enumerate(as_completed(running), 1):
            if error := future.exception():
                print(f"{running[future]} could not be measured: {error!r}", file=sys.stderr)
                continue
            row = future.result() | {"setup": setup}
            with options.results.open("a") as file:
                print(json.dumps(row), file=file)
            ending = " ".join(filter(None, [row["status"], row.get("verdict")]))
            rank = f", rank {row['rank']}" if "rank" in row else ""
            outcome = f"{ending}{rank}, {row['seconds']} s"
            print(f"{number}/{len(running)} {row['name']}: {outcome}", file=sys.stderr)
    finally:
        pool.shutdown(cancel_futures=True)
    names = {bug["name"] for bug in bugs}
    summarise([r for r in read(options.results) if r["setup"] == setup and r["name"] in names])
    return int(any(future.exception() for future in running))


if __name__ == "__main__":
    sys.exit(main())
