"""Checks of each real case's upstream behaviour that the search never sees. Model-labelled.

Run as `python upstream_checks.py CASE`, with the library importable. Each passes on the fixed
release and fails on the buggy one, with other inputs than the case's own tests use.
"""

import datetime
import os
import sys
import time
from decimal import Decimal


def parse_microseconds():
    from parse import parse

    for digits in ["5", "25", "000001", "1234567", *(f"{n:06}" for n in range(0, 10**6, 499))]:
        found = parse("{:ti}", f"2020-01-02T03:04:05.{digits}")[0]
        assert found.microsecond == int(Decimal(f"0.{digits}") * 10**6), digits


def parse_zero_precision():
    from parse import parse

    assert parse("{:.0f}", "-305")[0] == -305
    assert parse("{:.0F}", "7")[0] == Decimal(7)
    assert parse("{:.2f}", "1.25")[0] == 1.25
    assert parse("{:f}", "12") is None
    assert parse("{:.2f}", "12") is None


def parse_time_offset():
    from parse import parse

    found = parse("{:%H:%M%z}", "07:15-0900")[0]
    assert isinstance(found, datetime.time)
    assert found.utcoffset() == datetime.timedelta(hours=-9)
    assert parse("{:%H:%M}", "07:15")[0] == datetime.time(7, 15)


def parse_field_after_offset():
    from parse import parse

    for offset in ("+0100", "-05:30", "+01:00:30"):
        assert parse("{:%Y-%m-%d %H:%M%z} {} {:d}", f"2021-03-04 05:06{offset} a 7")[1:] == ("a", 7)
    assert parse("{:%Y-%m-%d} {}", "2021-03-04 a")[1] == "a"


def humanize_one_byte():
    from humanize import naturalsize

    found = [naturalsize(size) for size in (1.0, "1", -1, -1.0, 2, 0)]
    assert found == ["1 Byte", "1 Byte", "-1 Byte", "-1 Byte", "2 Bytes", "0 Bytes"]
    assert naturalsize(1, gnu=True) == "1B"


def humanize_empty_list():
    from humanize import natural_list

    found = [natural_list(items) for items in ([], (), [0], [0, ""], [1, 2, 3, 4])]
    assert found == ["", "", "0", "0 and ", "1, 2, 3 and 4"]


def humanize_negative_fraction():
    from humanize import fractional

    found = [fractional(number) for number in (-7.75, -0.25, -3, 4.2)]
    assert found == ["-7 3/4", "-1/4", "-3", "4 1/5"]


def humanize_metric_rounding():
    from humanize import metric

    found = [metric(number, "W") for number in (999.6, -999.8, 999.4, 999_700_000, 99.9)]
    assert found == ["1.00 kW", "-1.00 kW", "999 W", "1.00 GW", "99.9 W"]
    assert metric(999.9, "W", precision=4) == "999.9 W"


def token_types(text):
    from sqlparse.lexer import tokenize

    return [str(kind).removeprefix("Token.") for kind, _ in tokenize(text)]


def sqlparse_name_as_number():
    for name in ("e2", "E10", "e1x"):
        assert token_types(name) == ["Name"], name
    for number in ("2e5", "125E3", "12.5e-3", "-40e12"):
        assert token_types(number) == ["Literal.Number.Float"], number


def sqlparse_split_backticks():
    from sqlparse import split

    assert len(split("drop user a@`b`; drop user c@`d`; drop user e@`f`;")) == 3
    assert token_types("a+`b c`") == ["Name", "Operator", "Name"]
    for operator in ("@", "@@", "||", "#", "&", "^", "%", "/"):
        assert token_types(f"1{operator}(")[1:] == ["Operator", "Punctuation"], operator


def sqlparse_backtick_names():
    from sqlparse.utils import remove_quotes

    for text in ("`a b`", "'a b'", '"a b"'):
        assert remove_quotes(text) == "a b"
    for text in ("stats", "`a", "a`", "`a'", "[a]"):
        assert remove_quotes(text) == text


def sqlparse_multiple_case():
    from sqlparse import split

    for count in (1, 2, 4):
        body = "UPDATE t SET a = CASE WHEN b THEN 1 ELSE 2 END; " * count
        assert len(split(f"CREATE TRIGGER g AFTER INSERT ON t BEGIN {body}END; SELECT 1;")) == 2
    assert len(split("SELECT CASE WHEN a THEN 1 END; SELECT 2;")) == 2


def schedule_partial_job_repr():
    from schedule import every

    assert repr(every(3).hours).startswith("Every 3 hours do [None]")
    assert repr(every(3).hours.do(max, 1, key=2)).startswith("Every 3 hours do max(1, key=2)")


def schedule_timezone_day():
    from freezegun import freeze_time
    from schedule import every

    os.environ["TZ"] = "UTC"
    time.tzset()
    with freeze_time("2022-01-10 10:00"):
        for at, zone, expected in (
            ("08:00", "America/New_York", (10, 13)),
            ("04:00", "America/New_York", (11, 9)),
            ("15:00", "Asia/Tokyo", (11, 6)),
            ("21:00", "Asia/Tokyo", (10, 12)),
            ("09:00", None, (11, 9)),
            ("11:00", None, (10, 11)),
        ):
            run = every().day.at(at, zone).do(print).next_run
            assert (run.day, run.hour) == expected, (at, zone)


def tabulate_comma_digits():
    from tabulate import tabulate

    for text in ("1,5", "9,876,543", "1,234.50"):
        assert tabulate([[text]], tablefmt="plain") == text
    assert tabulate([["1.50"], ["10"]], tablefmt="plain") == " 1.5\n10"


def tomlkit_integer_division():
    from tomlkit import parse

    document = parse("a = 7")
    number = document["a"]
    assert (number / 4, 21 / (number - 1), number // 2) == (1.75, 3.5, 3)
    document["a"] /= 2
    assert document.as_string() == "a = 3.5"


def tomlkit_extra_newline():
    from tomlkit import parse

    text = "[t.m.x.p]\nk = 1\n[u]\nk = 2\n[t.m.y]\nk = 4\n"
    document = parse(text)
    assert document["t"]["m"]["y"]["k"] == 4
    assert document.as_string() == text
    document["w"] = {"k": 5}
    assert document.as_string() == text + "\n[w]\nk = 5\n"


if __name__ == "__main__":
    sys.path[0] = os.getcwd()
    globals()[sys.argv[1].replace("-", "_")]()
