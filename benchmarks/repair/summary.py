"""Prints the results, each figure beside its target."""

import statistics
from collections import Counter, defaultdict

from scoring import CORRECT

from common import report

TARGET_PERCENT = {"seeded": 70, "algorithms": 60}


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


def table(rows, key):
    print(f"\n| {key} | bugs | pass | correct | wrong | unconfirmed | first | top 5 | median s |")
    print("|---" * 9 + "|")
    for name, some in grouped(rows, key):
        cells = [name, len(some), sum(row["status"] == "fixed" for row in some)]
        cells += [judged(some, *CORRECT), judged(some, "wrong"), judged(some, "unconfirmed")]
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
    correct = judged(rows, *CORRECT)
    print("Statuses:", ", ".join(f"{status} {n}" for status, n in statuses.most_common()))
    print(f"Passes the tests: {share(statuses['fixed'], len(rows))}")
    value = f"{share(correct, len(rows))}, {judged(rows, 'exact')} equal to the true fix"
    if percent := TARGET_PERCENT.get(group):
        report("Correct", value, f"{percent}%", 100 * correct >= percent * len(rows))
    else:
        report("Correct", value, "at least 4", correct >= 4)
    wrong_fixes(rows)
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


def wrong_fixes(rows):
    fixed = sum(row["status"] == "fixed" for row in rows)
    doubtful = judged(rows, "wrong", "unconfirmed")
    value = f"{share(doubtful, fixed)}, of which {judged(rows, 'unconfirmed')} only unconfirmed"
    report("Reported fixes not correct", value, "at most 1 in 6", 6 * doubtful <= fixed)


def spending(rows):
    print(f"Median turns: {statistics.median(row['iterations'] or 0 for row in rows)}")
    costs = [row["cost_usd"] for row in rows if row["cost_usd"] is not None]
    print(f"Cost: ${sum(costs):.2f} for the {len(costs)} of {len(rows)} runs with a known price")


def summarise(everything):
    for setup, rows in grouped(everything, "setup"):
        print(f"\n# {setup}")
        repairs = not setup.startswith("locate-only")
        for group, some in grouped(rows, "group"):
            print(f"\n## {group}: {len(some)} bugs\n")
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
