"""A source that is one folder and one line in the list appears in every command and export."""

import gzip
import json
import sqlite3
from pathlib import Path

import harness
import pytest
import viewing
from exporting import export
from harness import BUILD, events, pikes

pytestmark = pytest.mark.release_only

TICKS = ["--ticks", 4, "--tick-step", 1001]
WORTHS = [1001, 2002, 3003, 4004]
TOTAL = sum(WORTHS)


@pytest.fixture(autouse=True)
def recorded(monkeypatch):
    for module in harness, viewing:
        monkeypatch.setattr(module, "PIKES", BUILD / "pikes_with_ticks")
    pikes("record", *TICKS, "--", "true")


def test_it_has_its_options_and_its_topic():
    assert "--ticks N" in pikes("record", "--help").stdout
    assert "--tick-step" not in pikes("record", "--help").stdout
    assert "--tick-step" in pikes("help", "ticks").stdout
    assert "--tick-step" in pikes("complete", "sql", "--tick").stdout


def test_record_writes_its_events():
    assert [event["fields"]["worth"] for event in events()] == WORTHS


def test_report_has_its_view_and_its_section():
    assert "Ticks by process" in pikes("report").stdout
    lines = pikes("report", "--view", "ticks", "--format", "csv").stdout.splitlines()
    assert [line.split(",")[-2:] for line in lines] == [["count", "total"], ["4", str(TOTAL)]]


def test_sql_has_its_table_also_for_a_command():
    for source in [], [*TICKS, "--", "true"]:
        assert pikes("sql", "select sum(worth) from ticks", *source).stdout.split()[-1] == str(
            TOTAL
        )


def test_the_profiles_weigh_by_its_measure():
    assert Path(export("folded")).read_text().split()[-1] == str(TOTAL)
    profiles = json.loads(Path(export("speedscope")).read_text())["profiles"]
    assert [profile["weights"] for profile in profiles] == [[TOTAL]]
    pprof = gzip.decompress(Path(export("pprof")).read_bytes())
    assert b"total" in pprof and bytes([TOTAL & 0x7F | 0x80, TOTAL >> 7]) in pprof
    assert Path(export("folded", *TICKS, "--", "sleep", "0.01")).read_text().endswith(f"{TOTAL}\n")


def test_the_other_exports_have_its_rows():
    database = sqlite3.connect(export("sqlite", output="out.db"))
    assert [worth for (worth,) in database.execute("select worth from ticks")] == WORTHS
    (file,) = Path(export("parquet", output="dataset"), "ticks").rglob("*.parquet")
    assert b"worth" in file.read_bytes()
    # Each tick is there as an event with its fields, and as a row with its columns.
    assert Path(export("perfetto")).read_bytes().count(b"worth") == 2 * len(WORTHS)
    copy = export("pikes", output="copy.pikes")
    assert [event["fields"]["worth"] for event in events(copy)] == WORTHS


def test_the_viewer_serves_its_table():
    with viewing.serve("view") as server:
        assert server.ask("summary")["tables"]["ticks"]["rows"] == len(WORTHS)
        assert str(TOTAL) in server.ask("csv", view="ticks")["text"]


def test_the_viewer_has_its_card_its_flame_graph_and_its_track():
    with viewing.serve("view") as server:
        summary = server.ask("summary")
        (card,) = summary["tables"]["ticks"]["cards"]
        (line,) = server.ask("tree", table="ticks", section=card["section"])["rows"]
        assert (card["title"], line["values"]) == ("Ticks by process", [len(WORTHS), TOTAL])
        assert server.ask("flame", table="ticks", stacks=1)["whole"] == TOTAL
        assert {track["name"]: track["kind"] for track in summary["tracks"]}["ticks"] == "marks"
        pids = {str(thread["pid"]) for thread in server.ask("threads")}
        lanes = server.ask("timeline", lanes=",".join(pids))
        assert sum(sum(lane.get("ticks", [])) for lane in lanes) == len(WORTHS)
