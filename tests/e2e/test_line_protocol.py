"""What is written as line protocol is stored as written, or refused aloud."""

import re
import time

import pytest

from harness.databases import Varve

SECOND = "000000000"  # Turns a time in seconds into the nanoseconds of an export.


def test_a_field_may_change_type(varve: Varve) -> None:
    """L1"""
    assert varve.write('m f=1i 1\nm f=1.5 2\nm f="x" 3').status == 204
    for _ in varve.each_state():
        assert varve.export() == [f'm f="x" 3{SECOND}', f"m f=1.5 2{SECOND}", f"m f=1i 1{SECOND}"]


def test_a_bad_line_is_reported_and_costs_no_good_one(varve: Varve) -> None:
    """L2"""
    reply = varve.write("m f=1 1\nm f=2,g 2\nm f=3 3")
    assert reply.status == 400
    assert re.search(r"\b2 lines? stored.*\b1 refused.*line 2\b", reply.json()["error"])
    for _ in varve.each_state():
        assert varve.window("m_f[1m]", 10) == {"m_f": [(1, 1), (3, 3)]}
        assert len(varve.export()) == 2


def test_a_newline_in_a_string_does_not_end_the_line(varve: Varve) -> None:
    """L3"""
    assert varve.write('m s="a\nb",f=1 1').status == 204
    for _ in varve.each_state():
        assert [record["value"] for record in varve.records("m_s")] == ["a\nb"]
        assert varve.vector("m_f", 1) == {"m_f": 1}


def test_lines_may_end_in_crlf(varve: Varve) -> None:
    """L4"""
    assert varve.write("m f=1i 1\r\nm f=2i\r\n").status == 204
    for _ in varve.each_state():
        assert [line.split()[1] for line in varve.export()] == ["f=1i", "f=2i"]


def test_a_byte_order_mark_comments_and_blank_lines_are_skipped(varve: Varve) -> None:
    assert varve.write("\ufeffm f=1 1\r\n\r\n# note\r\n  m f=2 2  \r\n").status == 204
    assert varve.export() == [f"m f=1 1{SECOND}", f"m f=2 2{SECOND}"]


def test_a_timestamp_that_overflows_its_precision_is_refused(varve: Varve) -> None:
    """L5"""
    reply = varve.write("m f=1 1700000000000000000")
    assert reply.status == 400
    assert "timestamp" in reply.json()["error"]
    for _ in varve.each_state():
        assert varve.export() == []


def test_big_integers_keep_their_digits(varve: Varve) -> None:
    """L6"""
    assert varve.write("m i=9007199254740993i,u=18446744073709551615u 1").status == 204
    for _ in varve.each_state():
        assert varve.export() == [
            f"m i=9007199254740993i 1{SECOND}",
            f"m u=18446744073709551615u 1{SECOND}",
        ]


def test_an_outlier_does_not_round_its_neighbours(varve: Varve) -> None:
    """L7"""
    assert varve.write("m f=0.25 1\nm f=1e300 2\nm f=3 3").status == 204
    for _ in varve.each_state():
        assert varve.window("m_f[1m]", 10) == {"m_f": [(1, 0.25), (2, 1e300), (3, 3)]}


def test_the_last_write_of_a_field_wins_and_leaves_the_others(varve: Varve) -> None:
    """L8"""
    assert varve.write("m f=9,g=9 1").status == 204
    varve.compact()
    assert varve.write("m f=5 1\nm f=1 1").status == 204
    for _ in varve.each_state():
        assert varve.export() == [f"m f=1 1{SECOND}", f"m g=9 1{SECOND}"]
        assert varve.window("m_f[1m]", 10) == {"m_f": [(1, 1)]}


def test_a_field_repeated_in_a_line_keeps_its_last_value(varve: Varve) -> None:
    """L9"""
    assert varve.write("m f=1,f=2 1").status == 204
    for _ in varve.each_state():
        assert varve.export() == [f"m f=2 1{SECOND}"]


def test_a_string_reads_as_one_with_its_text_in_a_label(varve: Varve) -> None:
    """L10"""
    assert varve.write('door state="open" 1\ndoor state="shut" 5').status == 204
    for _ in varve.each_state():
        assert varve.vector('door_state{value="open"}', 1) == {'door_state{value="open"}': 1}
        assert varve.vector('door_state{value="open"}', 5) == {}
        assert varve.vector("door_state", 5) == {'door_state{value="shut"}': 1}


def test_times_keep_their_nanoseconds(varve: Varve) -> None:
    """L12"""
    lines = ["m f=1i 1000000001", "m f=2i 1000000002"]
    assert varve.write("\n".join(lines), "ns").status == 204
    for _ in varve.each_state():
        assert varve.export() == lines
        assert varve.vector("count_over_time(m_f[5s])", 2) == {"{}": 2}


def test_a_tag_that_ends_in_a_backslash_spoils_only_its_line(varve: Varve) -> None:
    """L13"""
    reply = varve.write("m,drive=D:\\ f=1 1\nm f=2 2")
    assert reply.status == 400
    assert re.search(r"line 1\b", reply.json()["error"])
    for _ in varve.each_state():
        assert varve.export() == [f"m f=2 2{SECOND}"]


def test_extreme_values_and_times_survive(varve: Varve) -> None:
    lines = [
        f"m b=false {-(2**63)}",
        f"m b=true {2**63 - 1}",
        "m f=-0 1",
        "m f=1.7976931348623157e+308 3",
        "m f=5e-324 2",
        f"m i={-(2**63)}i 1",
        f"m i={2**63 - 1}i 2",
    ]
    assert varve.write("\n".join(lines), "ns").status == 204
    for _ in varve.each_state():
        assert varve.export() == lines


def test_an_export_can_be_written_back(varve: Varve) -> None:
    written = 'disk\\ io,path=C:\\\\\\ é,a\\,b=c\\=d read\\ ms=0.1,note="say \\"hi\\"\n",ok=t 1'
    assert varve.write(written).status == 204
    original = varve.records()
    assert len(original) == 3
    assert varve.write("\n".join(varve.export()), "ns", db="copy").status == 204
    for record in original:
        record["metric"]["db"] = "copy"
    assert varve.records('{db="copy"}') == original


def test_a_second_spelling_of_a_series_is_refused_and_both_are_named(varve: Varve) -> None:
    assert varve.write("a_b,host=x c=1 1").status == 204
    for _ in varve.each_state():
        reply = varve.write("a,host=x b_c=2 2")
        assert reply.status == 400
        assert {"a_b", "c", "a", "b_c"} <= set(re.findall(r"\w+", reply.json()["error"]))
        assert varve.export() == [f"a_b,host=x c=1 1{SECOND}"]


def test_spellings_clash_within_a_request_but_not_across_tags(varve: Varve) -> None:
    reply = varve.write("a_b,host=x c=1 1\na,host=x b_c=2 1\na,host=y b_c=3 1")
    assert reply.status == 400
    assert re.search(r"line 2\b", reply.json()["error"])
    for _ in varve.each_state():
        assert varve.vector("a_b_c", 1) == {'a_b_c{host="x"}': 1, 'a_b_c{host="y"}': 3}


@pytest.mark.parametrize(
    ("target", "series"),
    [
        ("/write?", 'm{db="own"}'),
        ("/write?db=d", 'm{db="d",exported_db="own"}'),
        ("/write?db=d&rp=autogen", 'm{db="d",exported_db="own"}'),
        ("/write?db=d&rp=week", 'm{db="d/week",exported_db="own"}'),
        ("//write?db=d", 'm{db="d",exported_db="own"}'),
        ("/api/v2/write?org=o&bucket=d", 'm{db="d",exported_db="own"}'),
        ("/api/v3/write_lp?db=d", 'm{db="d",exported_db="own"}'),
    ],
)
def test_the_database_becomes_a_label(varve: Varve, target: str, series: str) -> None:
    assert varve.request("POST", target, b"m,db=own value=1").status == 204
    assert varve.vector("m") == {series: 1}


@pytest.mark.parametrize(
    ("target", "written", "nanoseconds"),
    [
        ("/write?precision=u", 7, 7_000),
        ("/write?precision=m", 7, 420 * 10**9),
        ("/write?precision=h", -1, -3600 * 10**9),
        ("/api/v2/write?precision=ms", 7, 7_000_000),
        ("/api/v3/write_lp?precision=microsecond", 7, 7_000),
        ("/api/v3/write_lp", 1_700_000_000, 1_700_000_000 * 10**9),
        ("/api/v3/write_lp", 1_700_000_000_001, 1_700_000_000_001 * 10**6),
    ],
)
def test_precision_scales_the_time(
    varve: Varve, target: str, written: int, nanoseconds: int
) -> None:
    assert varve.request("POST", target, b"m f=1 %d" % written).status == 204
    assert varve.export() == [f"m f=1 {nanoseconds}"]


def test_lines_without_a_time_share_one_truncated_clock_reading(varve: Varve) -> None:
    before = int(time.time())
    assert varve.write("a f=1\nb f=1").status == 204
    (stamp,) = {int(record["time"]) for record in varve.records()}
    assert stamp % 10**9 == 0
    assert before <= stamp // 10**9 <= time.time()


def test_an_unknown_precision_stores_nothing(varve: Varve) -> None:
    reply = varve.write("m f=1 1", "fortnight")
    assert reply.status == 400
    assert "fortnight" in reply.json()["error"]
    assert varve.export() == []


def test_version_3_lists_the_bad_lines(varve: Varve) -> None:
    reply = varve.request("POST", "/api/v3/write_lp?precision=s", b"m f=1 1\nm f= 2\nm f=3 3")
    assert reply.status == 400
    assert "partial write of line protocol occurred" in reply.json()["error"]
    (fault,) = reply.json()["data"]
    assert (fault["line_number"], fault["original_line"]) == (2, "m f= 2")
    assert fault["error_message"]
    assert len(varve.export()) == 2


@pytest.mark.parametrize("bad_line", ["m f=", "a b_c=1"])
def test_without_accept_partial_a_bad_line_stops_the_batch(varve: Varve, bad_line: str) -> None:
    body = f"a_b c=1\n{bad_line}".encode()
    assert varve.request("POST", "/api/v3/write_lp?accept_partial=false", body).status == 400
    for _ in varve.each_state():
        assert varve.export() == []
