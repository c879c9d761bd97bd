"""`varve import` of tables, as loggers and spreadsheets save them."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from harness.command import Run, run
from harness.databases import Varve

CLEAN = """time,room,temp,power
2024-05-13T10:00:00Z,hall,21.5,1200
2024-05-13T10:00:00Z,attic,-3.25,
2024-05-14T22:30:00Z,hall,22,1350.5
"""
OSLO = ["--timezone", "Europe/Oslo"]

SAME_AS_CLEAN: dict[str, tuple[str, list[str]]] = {
    "windows": ("\ufeff" + CLEAN.replace("\n", "\r\n") + "\r\n,,,\r\n", []),
    "old mac": (CLEAN.replace("\n", "\r"), []),
    "tabs": (CLEAN.replace(",", "\t"), []),
    "spaces": (CLEAN.replace(",", " , "), []),
    "quotes": ("".join('"' + row.replace(",", '","') + '"\n' for row in CLEAN.splitlines()), []),
    "title": ("Cellar logger,,,\nStart time,2024-05-13 09:00\nTime zone,UTC\n\n" + CLEAN, []),
    "units": (CLEAN.replace("power\n", "power\nTS,,°C,W\n"), []),
    "units that name the zone": (CLEAN.replace("power\n", "power\nUTC,,degC,W\n"), []),
    "units under other words": (CLEAN.replace("time", "fecha").replace("r\n", "r\n,,°C,[W]\n"), []),
    "a column for AM and PM": (
        """date,time,half,room,temp,power
5/13/2024,10:00,AM,hall,21.5,1200
5/13/2024,10:00,AM,attic,-3.25
5/14/2024,10:30,PM,hall,22,1350.5
""",
        ["--timezone", "UTC"],
    ),
    "comments": ("# made by a logger\n# " + CLEAN + "# the end\n", []),
    "joined": (CLEAN.replace("2024-05-14", "time,room,temp,power\n2024-05-14"), []),
    "no header": (CLEAN.split("\n", 1)[1], ["--columns", "when,room,temp,power"]),
    "german": (
        """sep=;
Datum;Uhrzeit;room;temp;power
13.05.2024;12:00;hall;21,5;1.200
13.05.2024;12:00;attic;\u22123,25;-
15.05.2024;00:30;hall;22;1.350,5
""",
        OSLO,
    ),
    "american": (
        """#,"Date Time, GMT-04:00",room,temp,power
1,5/13/24 6:00:00 AM,hall,21.5 °C,"1,200"
2,5/13/24 6:00:00 AM,attic,-3.25 °C,N/A
3,5/14/24 6:30:00 PM,hall,22 °C,"1,350.50"
""",
        [],
    ),
    "unix": (
        """room,temp,ts,power
# restarted, with a battery, that is new
hall,21.5,1715594400,1.2e3
attic,-3.25,1715594400000,NaN
hall,+22,1715725800.000,1350.5
""",
        [],
    ),
    "serial dates": (
        """time,room,temp,power
45425.5,hall,21.5,1200
45425.5,attic,-3.25
45427.0208333333,hall,22,1350.5
""",
        ["--serial-dates", *OSLO],
    ),
}


def stored(varve: Varve, table: str | bytes, *flags: str) -> list[str]:
    varve.post_form("/api/v1/admin/tsdb/delete_series", {"match[]": '{__name__=~".+"}'}).checked()
    varve.run("import", *flags, stdin=table).checked()
    return varve.export()


def dry_run(table: str | bytes, *flags: str) -> Run:
    return run("import", "--dry-run", "--format", "csv", *flags, stdin=table)


@pytest.mark.parametrize("name", ["clean", *SAME_AS_CLEAN])
def test_every_spelling_gives_the_same_samples(module_varve: Varve, name: str) -> None:
    table, flags = SAME_AS_CLEAN.get(name, (CLEAN, []))
    assert stored(module_varve, table, *flags) == [
        "power,room=hall value=1200 1715594400000000000",
        "power,room=hall value=1350.5 1715725800000000000",
        "temp,room=attic value=-3.25 1715594400000000000",
        "temp,room=hall value=21.5 1715594400000000000",
        "temp,room=hall value=22 1715725800000000000",
    ]


def test_flags_give_columns_their_jobs(module_varve: Varve) -> None:
    table = """id,at,note,"a, b=c",on,junk,big
7,1700000000,"said ""hi""
twice",1,TRUE,x,9007199254740993
"""
    flags = "--time at --tag id --text note --ignore junk --measurement m --db d".split()
    assert [line.rsplit(" ", 1)[0] for line in stored(module_varve, table, *flags)] == [
        r"m,db=d,id=7 a\,\ b\=c=1",
        "m,db=d,id=7 big=9007199254740993i",
        r'm,db=d,id=7 note="said \"hi\"\ntwice"',
        "m,db=d,id=7 on=true",
    ]


def test_another_encoding_is_asked_for_and_then_read(module_varve: Varve) -> None:
    table = "time,Küche\n1700000000,1\n".encode("cp1252")
    assert "--encoding" in dry_run(table).err
    assert stored(module_varve, table, "--encoding", "windows-1252") == [
        "Küche value=1 1700000000000000000"
    ]


@pytest.mark.parametrize(
    "table, flags, words",
    [
        ("time,v\n2024-05-13 10:00,1", [], "stdin:2: '2024-05-13 10:00' has no time zone"),
        ("time,v\n01/02/2024 10:00Z,1", [], "2024-02-01 with --date-order dmy, and 2024-01-02"),
        ("time,v\n13/05/24 10:00Z,1", [], "2013-05-24 with --date-order ymd"),
        ("time,v\n2024-10-27 02:30,1", OSLO, "--repeated-hour"),
        ("time;v\n1700000000;1.234", [], "1.234 with --decimal point, and 1234 with"),
        ('time,v\n1700000000,"1,234"', [], "--decimal"),
        ("time;fw;v\n1700000000;1.2;1,234", [], "--decimal"),
        ("time,v\n45425.5,1", [], "--serial-dates"),
        ("t;v\n13.05.2024 00:00-01:00;1\n13.05.2024 01:00-02:00;2", OSLO, "is a span of time"),
        ("Time (UTC),v\n2024-05-13 10:00,1", OSLO, "names another zone than --timezone"),
        ("date;time;v\n13.05.2024;12.00.00;1", OSLO, "'12.00.00', which is no time of day"),
        ("date,hour,v\n2024-05-13,7,1", OSLO, "'7', which is no time of day"),
        ("time,v,v\n1700000000,1,2", [], "two columns are named 'v'"),
        ("time,v\n1700000000,a\n1700000001,b\n1700000002,3", [], "--tag, --text, --number"),
        ("time,v\n1700000000,1\ntime,w\n1700000000,1", [], "stdin:3: a header with other columns"),
        ("2024-05-13T10:00Z,1\n2024-05-13T11:00Z,1", [], "--columns"),
        ("time,v\n1700000000,1", ["--tag", "w"], "no column 'w', only 'time', 'v'"),
        ("time,v\n1700000000,1", ["--timezone", "Mars"], "--timezone: 'Mars' is unknown"),
        ("name,labels,time,type,value\r\n", [], "--format jsonl"),
    ],
)
def test_what_is_in_doubt_stops_the_import(table: str, flags: list[str], words: str) -> None:
    done = dry_run(table, *flags)
    assert (done.code, done.out) == (2, "")
    assert words in done.err


def test_the_hour_that_repeats_is_read_in_order_for_each_series(module_varve: Varve) -> None:
    moments = [1729980000 + 1800 * step for step in range(10)]
    clocks = [datetime.fromtimestamp(t, ZoneInfo("Europe/Oslo")) for t in moments]
    assert len({f"{clock:%H:%M}" for clock in clocks}) == 8
    rows = [
        f"{clock:%F %R},{room},{moment}" for clock, moment in zip(clocks, moments) for room in "ab"
    ]
    table = "\n".join(["time,room,v", *rows])
    assert stored(module_varve, table, *OSLO, "--repeated-hour", "in-order") == [
        f"v,room={room} value={moment} {moment}000000000" for room in "ab" for moment in moments
    ]
    for rule, kept in (("first", moments[:6] + moments[8:]), ("second", moments[:4] + moments[6:])):
        lines = stored(module_varve, table, *OSLO, "--repeated-hour", rule)
        assert sorted({int(line.split()[-1]) // 10**9 for line in lines}) == kept


def test_bad_rows_and_cells_are_named_and_cost_only_themselves(varve: Varve) -> None:
    rows = [f"{1700000000 + i},{'x' * 100},{i},{i}" for i in range(30_000)]
    rows[4] = "1700000004,x,ERR,4"
    rows[5] = "yesterday,x,5,5"
    rows[6] = "1700000006,x,6,5,6"
    rows[7] = '1700000007,x,"7,7'
    rows[29_000] = f"1700029000,{'y' * 70_000},1,"
    done = varve.run("import", stdin="\n".join(["time,tag,a,b", *rows]))
    faults = [line for line in done.err.splitlines() if line.startswith("stdin")]
    assert faults[:4] == [
        "stdin:6: column 'a': expected a number, found 'ERR'",
        "stdin:7: expected a date and time, found 'yesterday'",
        "stdin:8: the row has 5 cells, but the header has 4",
        "stdin:9: column 'a': expected a number, found '\"7'",
    ]
    assert len(faults) == 5 and faults[4].startswith("stdin:29002: ")
    assert done.code == 3 and len(varve.export()) == 60_000 - 8


def test_rows_that_overwrite_each_other_are_pointed_out() -> None:
    table = "time,sensor,v\n1700000000,1,5\n1700000001,1,5\n1700000000,2,6\n1700000001,2,6\n"
    assert "name it with --tag" in dry_run(table).checked().err
    assert "--tag" not in dry_run(table, "--tag", "sensor").checked().err


def test_occasional_remarks_do_not_split_a_series(module_varve: Varve) -> None:
    table = 'time,place,v,remark\n1700000000,"north\nwing",1,\n1700000001,north\twing,2,checked\n'
    assert stored(module_varve, table) == [
        r'remark,place=north\ wing value="checked" 1700000001000000000',
        r"v,place=north\ wing value=1 1700000000000000000",
        r"v,place=north\ wing value=2 1700000001000000000",
    ]


@pytest.mark.parametrize(
    "table, lines",
    [
        ("MESS_DATUM;v\n2024051312;1\n2024051313;2", ["v 1 1715601600", "v 2 1715605200"]),
        ("time,v\n2024051312,1\n2024051372,2", ["v 1 2024051312", "v 2 2024051372"]),
        (
            "time,v\n2024-03-09T04:00-05:00,1\n2024-03-10T05:00-04:00,2",
            ["v 1 1709974800", "v 2 1710061200"],
        ),
        (
            "time,land,v\n1700000000,NA,1\n1700000000,EU,2",
            ["v,land=EU 2 1700000000", "v,land=NA 1 1700000000"],
        ),
    ],
)
def test_the_other_rows_show_what_a_cell_is(
    module_varve: Varve, table: str, lines: list[str]
) -> None:
    expected = [line.replace(" ", " value=", 1) + "000000000" for line in lines]
    assert stored(module_varve, table, "--timezone", "UTC") == expected


def test_a_clock_that_was_not_set_costs_only_its_row() -> None:
    done = dry_run("time,v\n0,1\n1700000000,2\n")
    assert done.code == 3 and "stdin:2: as a Unix time, '0' is before 1974" in done.err
