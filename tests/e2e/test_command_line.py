"""`varve query`, `varve export` and `varve status`, and what all verbs share."""

import csv
import json
import re
import subprocess
import time

import pytest

from harness.command import environment, run, run_on_terminal
from harness.databases import Varve
from harness.paths import VARVE
from harness.remote_write import series

T = 1_700_000_400
AT = ["--time", str(T + 600)]
SPAN = ["--start", str(T), "--end", str(T + 600)]


@pytest.fixture(scope="module")
def filled(module_varve: Varve) -> Varve:
    lines = [f"cpu,host=a load={s} {T + s}\ncpu,host=b load=5 {T + s}" for s in range(0, 601, 10)]
    module_varve.write("\n".join(lines)).checked()
    module_varve.remote_write(series("odd", {T + 600: 1}, text="=cmd()\x1b[2J\x9b")).checked()
    return module_varve


@pytest.mark.parametrize("verb", ["import", "export", "query", "status"])
def test_each_verb_has_examples_and_refuses_unknown_flags(verb: str) -> None:
    done = run(verb, "--help").checked()
    assert f"Examples:\n  varve {verb}" in done.out and "VARVE_URL" in done.out
    done = run(verb, "--nonsense")
    assert (done.code, done.out) == (2, "")


def test_the_flag_outranks_the_variable(filled: Varve) -> None:
    assert run("query", "1", VARVE_URL="file:///").code == 2
    assert run("query", "1", "--url", filled.url + "/", VARVE_URL="file:///").code == 0


def test_one_time_gives_a_table(filled: Varve) -> None:
    done = filled.run("query", "sort(cpu_load)", *AT).checked()
    assert done.err == ""
    assert done.out.splitlines() == [
        "SERIES              VALUE",
        'cpu_load{host="b"}      5',
        'cpu_load{host="a"}    600',
    ]
    assert filled.run("query", "1 + 1").out.split()[-1] == "2"


def test_json_and_csv_hold_what_the_api_gives(filled: Varve) -> None:
    flags = [*SPAN, "--step", "5m", "--format"]
    parameters = {"query": "cpu_load", "start": T, "end": T + 600, "step": 300}
    answer = json.loads(filled.run("query", "cpu_load", *flags, "json").checked().out)
    assert answer["data"] == filled.api("query_range", parameters)
    table = filled.run("query", 'cpu_load{host="a"}', *flags, "csv").checked().out
    assert list(csv.reader(table.splitlines())) == [
        ["time", "__name__", "host", "value"],
        ["2023-11-14T22:20:00Z", "cpu_load", "a", "0"],
        ["2023-11-14T22:25:00Z", "cpu_load", "a", "300"],
        ["2023-11-14T22:30:00Z", "cpu_load", "a", "600"],
    ]


def test_a_span_gives_a_plot_with_colour_only_where_wanted(filled: Varve) -> None:
    plain = filled.run("query", "cpu_load", *SPAN, TZ="Europe/Oslo").checked().out
    assert re.match(r"600 ┤ +[⠁-⣿]+\n", plain)
    assert "2023-11-14 23:20 CET to 2023-11-14 23:30 CET" in plain
    assert re.search(r'0 +600 +600 +cpu_load{host="a"}', plain) and "\x1b" not in plain
    arguments = ["query", "cpu_load", *SPAN, "--url", filled.url]
    assert "\x1b[32m" in run_on_terminal(*arguments)
    assert "\x1b" not in run_on_terminal(*arguments, NO_COLOR="1")


def test_since_shows_a_sample_that_was_just_written(varve: Varve) -> None:
    varve.write("m value=42").checked()
    assert re.search(r"42 +42 +42 +m\n", varve.run("query", "m", "--since", "6h").checked().out)


def test_an_empty_answer_says_where_the_data_is(filled: Varve) -> None:
    done = filled.run("query", "cpu_load", "--since", "1h").checked()
    assert done.out == ""
    assert "--start 2023-11-14T22:20:00Z --end 2023-11-14T22:30:00Z" in done.err


@pytest.mark.parametrize("verb, text", [("query", "1 +\n\t"), ("export", "")])
def test_a_caret_stands_under_the_fault(filled: Varve, verb: str, text: str) -> None:
    done = filled.run(verb, text + 'm{a="温度" b}')
    assert (done.code, done.out) == (2, "")
    _, line, caret = done.err.splitlines()
    # Each of the two characters takes two columns.
    assert caret.index("^") == line.index("b}") + 2


def test_users_text_steers_neither_terminal_nor_spreadsheet(filled: Varve) -> None:
    for arguments in (["query", "odd", *AT], ["query", "odd", *SPAN]):
        shown = filled.run(*arguments).checked().out
        assert r'odd{text="=cmd()\x1b[2J\u009b"}' in shown
    assert ",\"'=cmd()" in filled.run("query", "odd", *AT, "--format", "csv").checked().out


@pytest.mark.parametrize("form", ["lp", "jsonl", "csv"])
def test_export_streams_what_the_api_gives(filled: Varve, form: str) -> None:
    flags = ["--format", form, "--start", "2023-11-14T22:25:00Z", "--end", str(T + 400)]
    done = filled.run("export", 'cpu_load{host="a"}', "absent", *flags).checked()
    parameters = {"match[]": '{host="a"}', "format": form, "start": T + 300, "end": T + 400}
    assert done.out == filled.get("/api/v1/export", parameters).text
    assert done.out.count("\n") >= 11 and done.err == ""


def test_export_fails_if_its_output_does(filled: Varve) -> None:
    with open("/dev/full", "wb") as full:
        done = subprocess.run(
            [VARVE, "export"],
            stdout=full,
            stderr=subprocess.PIPE,
            env=environment(VARVE_URL=filled.url),
        )
    assert done.returncode == 1 and b"No space left" in done.stderr


def test_status_shows_what_is_stored_and_what_is_to_come(varve: Varve) -> None:
    varve.stop()
    varve.configure(
        """
[[policy]]
match = '{db="old"}'
raw = "1d"
tiers = [{ every = "1m", keep = "30d" }]

[[aggregate]]
name = "total"
query = "sum(cpu_load)"
every = "1m"
"""
    )
    varve.start()
    start = int(time.time()) // 60 * 60 - 2 * 86_400
    varve.write("\n".join(f"disk free=1 {start + s}" for s in range(1, 121)), db="old").checked()
    varve.write("\n".join(f"mem,host={h} used=1 {start}" for h in range(1500))).checked()
    varve.compact()
    varve.write(f"mem,host=0 used=2 {start + 1}").checked()

    shown = varve.run("status").checked().out
    for row in (
        r"Series +1,501",
        r"Samples +1,501 \(1 not sealed yet\)",
        r"Buckets +2",
        r"Bytes a sample or bucket +\d+\.\d\d",
        r"policy 1 +1m +\d+",
        r"no policy +raw +\d+",
        r"mem_used +1,500",
        r"host +1,500",
        r'1 +{db="old"} +1 +raw 1d, 1m 30d +expires',
        r"total +1m +forever",
        r"downsample +0 +[1-9]",
    ):
        assert re.search(f"^{row}", shown, re.MULTILINE), row
    parts = json.loads(varve.run("status", "--format", "json", "--top", "1").checked().out)
    assert parts["tsdb"]["seriesCountByMetricName"] == [{"name": "mem_used", "value": 1500}]


def test_no_format_lets_users_text_steer_a_terminal(varve: Varve) -> None:
    varve.remote_write(series("m", {1: 1}, note="\x1b[2J\x9b1m")).checked()
    for verb in (["export"], ["query", "m", "--time", "1"]):
        for form in ("csv", "jsonl" if verb == ["export"] else "json"):
            shown = run_on_terminal(*verb, "--format", form, VARVE_URL=varve.url)
            assert "[2J" in shown and not {"\x1b", "\x9b"} & set(shown)
