"""What iotrail writes for other tools, read by those tools."""

import re
import subprocess

import pytest
from foreign import blkparse
from program import FOREIGN, only, report, rows, run, text

RECORDED = FOREIGN / "blktrace"


def event_lines(output):
    return [line for line in output.splitlines() if re.match(r" *\d+,\d+ ", line)]


def tool(*words, cwd):
    return subprocess.check_output(words, cwd=cwd, text=True)


def export(format, out, *words):
    text("export", "--format", format, "-o", out, *words)
    return out


@pytest.mark.parametrize("source", [RECORDED, FOREIGN / "blkparse.txt"])
def test_events_prints_blkparses_own_lines(source):
    expected = event_lines((FOREIGN / "blkparse.txt").read_text())
    assert text("events", "--format", "blkparse", source).splitlines() == expected


def test_hidden_lines_keep_their_numbers():
    expected = [
        line for line in event_lines((FOREIGN / "blkparse.txt").read_text()) if "  C " in line
    ]
    chosen = text("events", "--format", "blkparse", "--from", "500ms", RECORDED).splitlines()
    assert chosen[-1] == expected[-1]


def test_blkparse_reads_the_export_as_it_read_the_original(tmp_path):
    export("blktrace", tmp_path / "out", RECORDED)
    expected = event_lines((FOREIGN / "blkparse.txt").read_text())
    assert event_lines(tool("blkparse", "-i", "out", cwd=tmp_path)) == expected
    assert report(tmp_path / "out")["trace"]["started"] == report(RECORDED)["trace"]["started"]


def test_a_folder_gets_a_set_for_each_device(tmp_path):
    export("blktrace", tmp_path, RECORDED)
    assert len(list(tmp_path.glob("*.blktrace.0"))) == 4
    assert text("events", tmp_path) == text("events", RECORDED)


@pytest.mark.parametrize("source", ["perf.txt.zst", "blktrace"])
def test_btt_finds_the_reports_latencies(tmp_path, source):
    export("blktrace", tmp_path / "out", "-d", "259:0", FOREIGN / source)
    figures = tool("btt", "-i", "out", cwd=tmp_path)
    latency = only(report(FOREIGN / source)["devices"], name="259,0")["latency"]
    for name in ("d2c", "q2c"):
        *seconds, count = re.search(rf"^{name.upper()} +(.*)", figures, re.M)[1].split()
        ours = [latency[name][key] for key in ("min_ns", "mean_ns", "max_ns")]
        assert [float(each) * 1e9 for each in seconds] == pytest.approx(ours, abs=1.5)
        assert int(count) == latency[name]["count"]


def test_iowatcher_draws_the_export(tmp_path):
    export("blktrace", tmp_path / "out", RECORDED)
    tool("iowatcher", "-t", "out", "-o", "out.svg", cwd=tmp_path)
    assert "Device IO" in (tmp_path / "out.svg").read_text()


def test_a_native_trace_keeps_its_io_through_the_export(shop, tmp_path):
    def essence(path):
        fields = ("op", "sector", "bytes", "queue_ns", "device_ns", "error")
        return [
            [io[name] for name in fields] for io in rows("ios", path) if io["completion"] == "done"
        ]

    assert essence(export("blktrace", tmp_path / "out", shop)) == essence(shop) != []


def test_files_of_an_earlier_export_do_not_mix_in(tmp_path, path):
    out = export("blktrace", tmp_path / "out", RECORDED)
    path.write_text(blkparse("0 D R 0 + 8"))
    export("blktrace", out, path)
    assert len(rows("events", tmp_path / "out.blktrace.0")) == 1


FLUSH = ("flush", 0, 0)


def steps(log):
    """(op, sector, sectors) of each record, as blkparse reads them."""
    with log.open() as stream:
        command = ["blkparse", "-q", "-i", "-", "-f", "%D %a %d %S %n\n"]
        lines = subprocess.check_output(command, stdin=stream, text=True).splitlines()
    ops = {"R": "read", "W": "write", "D": "discard", "FW": "flush"}
    fields = [line.split() for line in lines]
    assert {(device, action) for device, action, *_ in fields} == {("0,1", "Q")}
    return [(ops[op], int(sector), int(count)) for _, _, op, sector, count in fields]


def test_the_fio_log_has_flushes_as_steps_of_their_own(tmp_path, path):
    path.write_text(blkparse("0 Q R 8 + 8\n5 Q FWFS 16 + 1\n6 Q FWS\n1007 Q D 64 + 64"))
    log = export("fio", tmp_path / "log", path)
    assert steps(log) == [("read", 8, 8), FLUSH, ("write", 16, 1), FLUSH, ("discard", 64, 64)]
    assert rows("events", log)[-1]["time_ns"] == 1007_000


def test_the_fio_log_has_each_io_once_however_many_layers_it_crossed(tmp_path):
    result = run("export", "--format", "fio", "-o", tmp_path / "log", "-d", "254:0", RECORDED)
    reads = [("read", 800 + 8 * i, 8) for i in range(3)]
    assert steps(tmp_path / "log") == [("write", 0, 512), FLUSH, *reads]
    assert "1 operation that began on a lower device was left out" in result.stderr


def test_the_fio_log_has_requests_only_where_there_are_no_bios(tmp_path, path):
    read = ("read", 8, 8)
    requests = "0 D R 8 + 8\n1 R R 8 + 8\n2 D R 8 + 8\n3 C R 8 + 8\n4 D FN\n5 D R 8 + 8"
    path.write_text(blkparse(requests))
    assert steps(export("fio", tmp_path / "requests", path)) == [read, FLUSH, read]
    path.write_text(blkparse("0 D W 64 + 8\n1 Q R 8 + 8\n2 D R 8 + 8"))
    assert steps(export("fio", tmp_path / "bios", path)) == [read]


def test_a_failed_export_leaves_the_earlier_file(tmp_path, path):
    path.write_text(blkparse("0 C R 0 + 8"))
    (tmp_path / "log").write_text("earlier")
    result = run("export", "--format", "fio", "-o", tmp_path / "log", path)
    assert result.returncode == 1 and "needs queue events" in result.stderr
    assert (tmp_path / "log").read_text() == "earlier"


def test_a_full_disk_is_an_error():
    result = run("export", "--format", "blktrace", "-o", "/dev/full", RECORDED)
    assert result.returncode == 1 and "No space left" in result.stderr


@pytest.mark.parametrize(
    "words, message",
    [
        (["export", "-o", "x"], "choose from blktrace, fio"),
        (["export", "--format", "csv", "-o", "x"], "'csv' is not a format"),
        (["export", "--format", "fio"], "needs -o"),
        (["events", "--format", "csv"], "give blkparse"),
        (["events", "--format", "blkparse", "--json"], "leave out --json"),
    ],
)
def test_bad_usage(words, message):
    result = run(*words, RECORDED)
    assert result.returncode == 2 and message in result.stderr
