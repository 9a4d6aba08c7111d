"""Prints the results, each figure beside its target."""

import statistics
from collections import Counter, defaultdict

from scoring import CORRECT, is_applied, is_offered

from common import report

ONE_WRONG_IN = 30


def grouped(rows, key):
    groups = defaultdict(list)
    for row in rows:
        groups[row[key]].append(row)
    return sorted(groups.items())


def share(part, whole):
    return f"{part} of {whole} ({part / whole:.0%})" if whole else "0 of 0"


def judged(rows, *verdicts):
    return sum(row.get("verdict") in verdicts for row in rows)


def ranked(rows, within):
    return sum(row["rank"] is not None and row["rank"] <= within for row in rows)


def tally(rows):
    """How many edits there are, and how many of them are correct, wrong and unconfirmed."""
    return [len(rows), judged(rows, *CORRECT), judged(rows, "wrong"), judged(rows, "unconfirmed")]


def table(rows, key):
    verdicts = ["correct", "wrong", "unconfirmed"]
    heads = [key, "bugs", "applied", *verdicts, "offered", *verdicts, "first", "top 5", "median s"]
    print("\n|", " | ".join(heads), "|")
    print("|---" * len(heads) + "|")
    for name, some in grouped(rows, key):
        cells = [name, len(some)]
        cells += tally([row for row in some if is_applied(row)])
        cells += tally([row for row in some if is_offered(row)])
        cells += [ranked(some, 1), ranked(some, 5)]
        cells.append(f"{statistics.median(row['seconds'] for row in some):.1f}")
        print("|", " | ".join(map(str, cells)), "|")


def localisation(group, rows):
    for name, within, target in (("first", 1, 13), ("in the top 5", 5, 16)):
        name, count = f"Faulty function {name}", ranked(rows, within)
        if group == "real":
            report(name, share(count, len(rows)), f"{target} of 17", count >= target)
        else:
            print(f"{name}: {share(count, len(rows))}")
    timed = [row for row in rows if row["locate_seconds"] and row["baseline_seconds"]]
    if ratios := [row["locate_seconds"] / row["baseline_seconds"] for row in timed]:
        median = statistics.median(ratios)
        value = f"median {median:.1f}, worst {max(ratios):.1f}"
        report("Ranking, in plain test runs", value, "at most 2", median <= 2)


def repair(group, rows):
    statuses = Counter(row["status"] for row in rows)
    print("Statuses:", ", ".join(f"{status} {n}" for status, n in statuses.most_common()))
    applied = [row for row in rows if is_applied(row)]
    value = f"{share(len(applied), len(rows))}, {judged(applied, 'exact')} equal to the true fix"
    if group == "real":
        print(f"Applied: {value}")
    else:
        report("Applied", value, "at least half", 2 * len(applied) >= len(rows))
    offered = [row for row in rows if is_offered(row)]
    print(f"Offered: {share(len(offered), len(rows))}, {judged(offered, *CORRECT)} correct")
    wrong_fixes(rows, may_be_some=group != "real")
    if searched := [row for row in rows if row["tried"] and row["search_seconds"]]:
        seconds = sum(row["search_seconds"] for row in searched)
        tried = sum(row["tried"] for row in searched)
        plain = sum(row["tried"] * row["pytest_seconds"] for row in searched)
        median = statistics.median(
            row["tried"] * row["pytest_seconds"] / row["search_seconds"] for row in searched
        )
        value = (
            f"{tried / seconds:.0f} candidates a second against pytest's {tried / plain:.1f}: "
            f"{plain / seconds:.0f} times, and {median:.0f} for the median bug"
        )
        report("Search speed", value, "30 times", plain >= 30 * seconds)


def wrong_fixes(rows, may_be_some=True):
    applied, _, wrong, unconfirmed = tally([row for row in rows if is_applied(row)])
    value = f"{share(wrong + unconfirmed, applied)}, of which {unconfirmed} only unconfirmed"
    allowed = applied // ONE_WRONG_IN if may_be_some else 0
    target = f"at most 1 in {ONE_WRONG_IN}" if may_be_some else "none"
    report("Applied, and not correct", value, target, wrong + unconfirmed <= allowed)


def whole_projects(rows):
    print("| project | ends | check | turns | cost | seconds |\n" + "|---" * 6 + "|")
    for row in sorted(rows, key=lambda row: row["name"]):
        cost = "unknown" if row["cost_usd"] is None else f"${row['cost_usd']:.2f}"
        ending = " ".join(filter(None, [row["status"], row["reason"]]))
        cells = [row["name"], ending, row.get("verdict", ""), row["iterations"], cost]
        print("|", " | ".join(map(str, [*cells, round(row["seconds"])])), "|")
    print()


def is_a_fix(row):
    """Whether a correct patch was delivered. A whole project's has a verdict only if it was."""
    return row.get("verdict") in CORRECT and (is_applied(row) or row["group"] == "projects")


def spending(rows):
    rate = share(sum(map(is_a_fix, rows)), len(rows))
    unconfirmed = judged([row for row in rows if is_applied(row)], "unconfirmed")
    more = f", and {unconfirmed} more that no held-back test can confirm" if unconfirmed else ""
    print(f"Fix rate: {rate}{more}")
    print(f"Median turns: {statistics.median(row['iterations'] or 0 for row in rows)}")
    costs = [row["cost_usd"] for row in rows if row["cost_usd"] is not None]
    print(f"Cost: ${sum(costs):.2f} for the {len(costs)} of {len(rows)} runs with a known price")


def summarise(everything):
    for setup, rows in grouped(everything, "setup"):
        print(f"\n# {setup}")
        repairs = not setup.startswith("locate-only")
        for group, some in grouped(rows, "group"):
            print(f"\n## {group}: {len(some)} bugs\n")
            if group == "projects":
                whole_projects(some)
                spending(some)
                continue
            if repairs:
                repair(group, some)
            if repairs and not setup.startswith("offline"):
                spending(some)
            localisation(group, some)
            for key in {"real": ["name"], "seeded": ["split", "library", "kind"]}.get(
                group, ["split", "kind"]
            ):
                table(some, key)
        if repairs:
            print("\n## All groups\n")
            wrong_fixes(rows)
        if repairs and not setup.startswith("offline"):
            spending(rows)
