"""blktrace's binary files, in every shape that they are kept in."""

import bz2
import gzip
import json
import lzma
import shutil
import struct
import subprocess
import tarfile

import pytest
from foreign import NOTE, SDA, ZONE_RESET, lives, record, writes
from program import FOREIGN, report, rows, run, text

RECORDED = FOREIGN / "blktrace"


def zstd(data):
    return subprocess.check_output(["zstd", "-c"], input=data)


def test_a_set_is_found_by_any_file_or_by_its_prefix():
    whole = text("events", "-d", "8:0", RECORDED / "sda.blktrace.0")
    assert whole.count(" 8,0 ") == (FOREIGN / "blkparse.txt").read_text().count("\n  8,0 ")
    for name in ["sda.blktrace.1", "sda", "sda.blktrace", "sda.blktrace."]:
        assert text("events", RECORDED / name) == whole
    assert text("events", "sda", cwd=RECORDED) == whole


def test_a_folder_or_a_glob_gives_all_devices_once():
    assert text("events", *sorted(RECORDED.iterdir())) == text("events", RECORDED)
    assert {row["device"] for row in rows("ios", RECORDED)} == {"7,0", "8,0", "254,0", "259,0"}


def test_members_may_be_compressed_missing_or_there_twice(tmp_path):
    cpu0, cpu5 = b"".join(writes(3)), b"".join(writes(2, 5, 800, cpu=5))
    (tmp_path / "a.blktrace.0").write_bytes(cpu0)
    (tmp_path / "a.blktrace.0.gz").write_bytes(gzip.compress(cpu0))
    (tmp_path / "a.blktrace.2").touch()
    (tmp_path / "a.blktrace.5.zst").write_bytes(zstd(cpu5))
    (tmp_path / "ab.blktrace.0").write_bytes(b"".join(writes(1, device=SDA + 16)))
    assert [life[1] for life in lives(tmp_path / "a.blktrace.2")] == [0, 800, 8, 808, 16]


@pytest.fixture
def three_cpus(tmp_path):
    """CPU 1 completes what CPU 2 issues, and CPU 0 goes on for long after."""
    files = [
        writes(1) + [record(4, 40 * 10**9, "D", 64), record(5, 40 * 10**9 + 5000, "C", 64)],
        [record(1, 9000, "C", 800, cpu=1)],
        [record(1, 5000, "D", 800, cpu=2)],
    ]
    for cpu, records in enumerate(files):
        (tmp_path / f"sda.blktrace.{cpu}").write_bytes(b"".join(records))
    assert run("report", "--strict", tmp_path).returncode == 0
    return tmp_path


@pytest.mark.parametrize(
    "cpus, message",
    [([1], "sda.blktrace.1 is missing"), ([0, 1], "sda.blktrace.0 and 1 more file are missing")],
)
def test_a_missing_member_is_named_and_leaves_nothing_stuck(three_cpus, cpus, message):
    for cpu in cpus:
        (three_cpus / f"sda.blktrace.{cpu}").unlink()
    result = run("report", "--strict", three_cpus / "sda.blktrace.2")
    assert result.returncode == 3 and message in result.stderr
    assert ("write", 800, 8, None, "lost") in lives(three_cpus)
    assert "pending" not in [finding["kind"] for finding in report(three_cpus)["findings"]]


def test_a_missing_last_member_is_suggested_when_io_never_ends(three_cpus):
    (three_cpus / "sda.blktrace.2").replace(three_cpus / "sda.blktrace.1")
    assert "if the machine had more than 2 CPUs" in run("report", three_cpus).stderr


@pytest.mark.parametrize(
    "name",
    [
        "._sda.blktrace.0",
        ".DS_Store",
        "sda.blktrace.0.bak",
        "sda.blktrace.0 (1)",
        "sda.blktrace.0.bz2",
    ],
)
def test_other_files_beside_a_set_change_nothing(three_cpus, name):
    clean = run("events", three_cpus)
    (three_cpus / name).write_bytes(b"\0\5\x16\7" + b"Mac OS X" * 20)
    result = run("events", three_cpus)
    assert (result.stdout, result.stderr) == (clean.stdout, clean.stderr)


def test_a_copy_under_another_name_counts_once(three_cpus):
    clean = lives(three_cpus)
    shutil.copy(three_cpus / "sda.blktrace.0", three_cpus / "copy of sda.blktrace.0")
    assert lives(three_cpus) == clean
    assert "5 records came twice" in run("report", three_cpus).stderr


@pytest.mark.parametrize("suffix, compress", [("xz", lzma.compress), ("bz2", bz2.compress)])
def test_a_member_that_is_not_undone_is_named_with_its_command(three_cpus, suffix, compress):
    plain = three_cpus / "sda.blktrace.2"
    plain.with_name(f"{plain.name}.{suffix}").write_bytes(compress(plain.read_bytes()))
    plain.unlink()
    result = run("report", three_cpus / "sda")
    assert result.returncode == 1 and f"sda.blktrace.2.{suffix}: it is compressed" in result.stderr


def test_a_damaged_member_is_named_and_blames_no_buffer(three_cpus):
    records = writes(3, 10**9, 8000, cpu=3)
    (three_cpus / "sda.blktrace.3").write_bytes(b"".join([*records[:4], b"x" * 48, *records[5:]]))
    notes = run("report", three_cpus).stderr
    assert "no blktrace record in sda.blktrace.3" in notes and "buffer" not in notes


def test_two_recordings_joined_with_cat_come_one_after_the_other(tmp_path):
    for file in RECORDED.glob("sda.*"):
        (tmp_path / file.name).write_bytes(file.read_bytes() * 2)
    assert lives(tmp_path) == lives(RECORDED / "sda") * 2
    once = report(RECORDED / "sda")["trace"]["duration_ns"]
    assert report(tmp_path)["trace"]["duration_ns"] == 2 * once + 1


def test_a_dump_tells_the_same_story_as_its_set(tmp_path):
    dump = tmp_path / "dump"
    names = ["dm-0", "loop0", "nvme0n1", "sda"]
    subprocess.run(["blkparse", "-O", "-d", dump, *names], cwd=RECORDED, check=True)
    assert text("events", dump) == text("events", RECORDED)


@pytest.mark.parametrize("encode", [bytes, gzip.compress, zstd])
def test_a_stream_of_long_runs_from_each_cpu_is_put_in_order(path, encode):
    count = 20_000
    path.write_bytes(encode(b"".join(writes(count) + writes(count, 5, 1 << 20, cpu=1))))
    with path.open() as stream:
        summary = json.loads(text("report", "--json", "-", stdin=stream))
    q2c = summary["devices"][0]["latency"]["q2c"]
    assert (q2c["count"], q2c["min_ns"], q2c["max_ns"]) == (2 * count, 3000, 3000)
    assert summary["trace"]["complete"]


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("cgroup", [False, True])
def test_byte_orders_record_versions_and_the_cgroup_flag(path, order, wide, cgroup):
    shape = {"order": order, "wide": wide, "cgroup": cgroup}
    clock = struct.pack(order + "II", 1_700_000_000, 0)
    path.write_bytes(
        record(0, 0, 1 | NOTE << 16, payload=clock, **shape)
        + record(0, 0, NOTE << 16, payload=b"my app".ljust(16, b"\0"), **shape)
        + record(0, 0, 2 | NOTE << 16, payload=b"a scheduler's message", **shape)
        + record(1, 2 * 10**9, 10, payload=struct.pack(">Q", 3), **shape)
        + record(2, 2 * 10**9 + 1000, "D", 2**40, **shape)
        + record(3, 2 * 10**9 + 8000, "C", 2**40, **shape)
    )
    assert lives(path) == [("write", 2**40, 8, 7, "done")]
    assert text("events", "--format", "blkparse", path).splitlines()[0].endswith("[my app] 3")
    assert report(path)["trace"]["started"].startswith("2023-11-14T22:13:22")


def test_the_wide_record_has_zone_operations(path):
    shape = {"wide": True, "categories": ZONE_RESET}
    path.write_bytes(record(1, 0, "D", 512, 0, **shape) + record(2, 5000, "C", 512, 0, **shape))
    assert lives(path) == [("zone_reset", 512, 0, 5, "done")]


def test_a_jump_in_the_sequence_is_counted_as_lost(path):
    records = writes(10)
    path.write_bytes(b"".join(records[:5] + records[9:]))
    assert report(path)["trace"]["lost"]["total"] == 4
    assert [life[4] for life in lives(path)].count("done") == 8
    assert run("report", "--strict", path).returncode == 3


@pytest.mark.parametrize(
    "damage, message",
    [
        (lambda data: data[:-10], "cut short"),
        (lambda data: data[:144] + b"junk" * 9 + data[144:], "no blktrace record"),
        (lambda data: gzip.compress(data)[:-12], "cut short"),
    ],
)
def test_damage_costs_only_what_it_touches(path, damage, message):
    path.write_bytes(damage(b"".join(writes(100))))
    result = run("events", path)
    assert result.returncode == 0 and message in result.stderr
    assert result.stdout.count("\n") >= 295


def test_zeros_after_the_last_record_are_no_damage(path):
    path.write_bytes(b"".join(writes(2)) + bytes(5000))
    assert report(path)["trace"]["complete"]


def test_records_without_a_use_are_counted(path):
    path.write_bytes(record(1, 0, "S") + record(2, 1, "D") + record(3, 2, "C"))
    assert "1 record was passed over" in run("report", path).stderr


def test_a_machine_with_more_files_than_may_be_open_by_default(tmp_path):
    for cpu in range(1100):
        (tmp_path / f"big.blktrace.{cpu}").write_bytes(b"".join(writes(1, cpu, 8 * cpu, cpu=cpu)))
    assert len(lives(tmp_path)) == 1100


def test_too_many_devices_are_refused(path):
    path.write_bytes(b"".join(record(1, i, "P", device=SDA + i) for i in range(5000)))
    result = run("report", path)
    assert result.returncode == 1 and "over 4096 devices" in result.stderr


@pytest.mark.parametrize(
    "content, remedy",
    [
        (b"", "it is empty"),
        (b"PERFILE2" + bytes(100), "perf script"),
        (lzma.compress(b"trace"), "xz -d"),
        (lzma.compress(b"trace", lzma.FORMAT_ALONE), "xz -d"),
        (bz2.compress(b"trace"), "bzip2 -d"),
        (b"\x04\x22\x4d\x18" + bytes(100), "lz4 -d"),
        (gzip.compress(gzip.compress(gzip.compress(b"trace"))), "more than twice"),
        (gzip.compress(tarfile.TarInfo("sda.blktrace.0").tobuf()), "tar xf"),
        (b"PK\x03\x04" + bytes(100), "unzip"),
        (b"7z\xbc\xaf\x27\x1c" + bytes(100), "7z x"),
        (b"{\\rtf1\\ansi 8,0", "plain text"),
        (b"\x7fELF" + bytes(100), "not a trace"),
        (b"\x1f\x8b" + b"junk" * 20, "get a whole copy"),
        (b"\x17\x08Dtracing6\0" + b"junk" * 20, "trace.dat is damaged"),
    ],
)
def test_other_files_are_refused_with_a_remedy(path, content, remedy):
    path.write_bytes(content)
    result = run("report", path)
    assert result.returncode == 1 and remedy in result.stderr and str(path) in result.stderr


def test_paths_that_lead_to_no_trace(tmp_path):
    assert "No such file" in run("report", tmp_path / "absent").stderr
    assert "folder has no" in run("report", tmp_path).stderr
    shutil.copy(FOREIGN / "blkparse.txt", tmp_path)
    assert "one trace at a time" in run("report", *[tmp_path / "blkparse.txt"] * 2).stderr


@pytest.mark.parametrize("encode", [gzip.compress, zstd])
def test_a_compressed_native_trace_opens(shop, path, encode):
    path.write_bytes(encode(shop.read_bytes()))
    assert rows("ios", path) == rows("ios", shop) != []
