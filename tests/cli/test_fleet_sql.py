"""The SQL export, read by DuckDB. tests/fleet/record.sh says what was planted in its recordings."""

import gzip
import json
import os
import re
import shutil
import subprocess
import warnings
from datetime import datetime, timedelta

import pytest
from program import BUILD, FOREIGN, TREE, only, report, rows, run, text
from story import MS, number

FLEET = TREE / "tests/fleet"
HOSTS = ["db1", "db2", "db3"]
NO_MICROMAMBA = 3


@pytest.fixture(scope="module")
def duckdb():
    found = subprocess.run(TREE / "scripts/install-duckdb", capture_output=True, text=True)
    if found.returncode == NO_MICROMAMBA:
        warnings.warn(f"the SQL export is not tested: {found.stderr}")
        pytest.skip(found.stderr)
    assert found.returncode == 0, found.stderr
    return found.stdout.strip()


def export(trace, folder, *words):
    text("export", "--format", "sql", "-o", folder, *words, trace)
    return folder


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    for host in HOSTS:
        export(FLEET / f"{host}.iotrail", folder / host)
    return folder


@pytest.fixture(scope="module")
def query(duckdb):
    def rows_of(folder, sql, first=""):
        script = next(folder.glob("**/views.sql")).read_text()
        command = [duckdb, "-bail", "-noheader", "-list", "-init", os.devnull]
        whole = f"{script}{first}; SELECT to_json(q) FROM ({sql}) q;"
        result = subprocess.run(command, input=whole, cwd=folder, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return [json.loads(line) for line in result.stdout.splitlines()]

    return rows_of


def test_the_worst_hosts_come_with_their_reasons(query, fleet):
    hosts = query(fleet, "FROM worst_hosts")
    assert sorted(host["host"] for host in hosts) == HOSTS
    assert [host["p99_ms"] for host in hosts] == sorted((h["p99_ms"] for h in hosts), reverse=True)
    slow = only(hosts, host="db3")
    assert slow["reason"].startswith("device.") and 250 <= slow["p50_ms"] < 300
    assert only(hosts, host="db2")["max_ms"] < 3000 < only(hosts, host="db1")["max_ms"]


def test_the_disk_unlike_its_peers(query, fleet):
    (odd,) = query(fleet, "FROM odd_disks()")
    assert (odd["host"], odd["device"], odd["up_to_bytes"], odd["peers"]) == ("db3", "db3", 4096, 2)
    assert (odd["p50_ms"], odd["peers_p50_ms"]) == pytest.approx((250, 40), abs=10)
    assert query(fleet, "FROM odd_disks(min_ratio := 10)") == []


def test_the_same_culprit_on_many_hosts(query, fleet):
    backup = only(query(fleet, "FROM common_culprits()"), culprit="backup")
    assert backup["victims"] == ["orders"] and {"db1", "db2"} <= set(backup["on_hosts"])
    assert backup["waited_s"] > 4
    assert query(fleet, "FROM common_culprits(min_hosts := 4)") == []


def test_stalls_at_the_same_instant(query, fleet):
    (stall,) = query(fleet, "FROM simultaneous_stalls(min_ms := 2000)")
    assert stall["on_hosts"] == ["db1", "db3"] and 3000 < stall["ms"] < 5000
    assert query(fleet, "FROM simultaneous_stalls(min_ms := 2000, min_hosts := 3)") == []


def is_part_of(ours, theirs):
    if isinstance(ours, dict):
        return all(is_part_of(value, theirs[name]) for name, value in ours.items())
    if isinstance(ours, list):
        return len(ours) == len(theirs) and all(map(is_part_of, ours, theirs))
    return ours == theirs


@pytest.mark.parametrize(
    "trace, table, view",
    [
        (FLEET / "db1.iotrail", "calls", "why --top 100000 --min 0ns"),
        (FLEET / "db1.iotrail", "ios", "ios"),
        (FOREIGN / "trace.dat", "commands", "commands"),
    ],
)
def test_a_table_has_the_values_of_its_view(query, tmp_path, trace, table, view):
    export(trace, tmp_path)
    expected = {row["id"]: row for row in rows(*view.split(), trace)}
    found = query(tmp_path, f"SELECT * EXCLUDE (trace, host, time) FROM {table}")
    assert len(found) == len(expected) > 0
    # `why` has a culprit's last name, the table the one that it had then.
    for row in found:
        (row.get("culprit") or {}).pop("name", None)
    assert [row for row in found if not is_part_of(row, expected[row["id"]])] == []


def test_segments_tile_their_calls(query, fleet):
    (sums,) = query(
        fleet,
        """SELECT count(*) AS calls, count(*) FILTER (total_ns = tiled AND time = began) AS whole
        FROM calls LEFT JOIN (SELECT trace, call_id AS id, sum(total_ns) AS tiled,
            min(time) AS began FROM segments GROUP BY ALL) USING (trace, id)""",
    )
    assert sums["calls"] == sums["whole"] > 300


@pytest.mark.parametrize("table", ["traces", "calls", "segments", "ios", "devices", "settings"])
def test_every_row_has_its_host_and_time(query, fleet, table):
    found = query(fleet, f"SELECT DISTINCT trace, host, time IS NULL AS untimed FROM {table}")
    assert sorted((r["trace"][-3:], r["host"], r["untimed"]) for r in found) == [
        (host, host, False) for host in HOSTS
    ]


def test_time_is_the_traces_start_and_the_offset(query, fleet):
    started = report(FLEET / "db2.iotrail")["trace"]["started"]
    seconds = (datetime.fromisoformat(started[:19]) - datetime(1970, 1, 1)) // timedelta(seconds=1)
    found = query(fleet, "SELECT DISTINCT epoch_ns(time) - time_ns AS ns FROM ios WHERE host='db2'")
    assert found == [{"ns": seconds * 10**9 + int(started[20:29])}]


def test_devices_and_settings(query, fleet):
    upper = "SELECT alias, bytes, lowers FROM devices WHERE host = 'db3' AND 'dm' IN flags"
    assert query(fleet, upper) == [{"alias": "db3", "bytes": 512 << 20, "lowers": ["db3"]}]
    settings = query(fleet, "SELECT * EXCLUDE (trace, host, time) FROM settings WHERE host = 'db1'")
    assert settings == report(FLEET / "db1.iotrail")["settings"]


def test_folders_can_be_chosen_and_compressed(query, fleet, tmp_path):
    shutil.copytree(fleet, tmp_path / "site=a/monday")
    for file in tmp_path.glob("**/db2/*.ndjson"):
        file.with_suffix(".ndjson.gz").write_bytes(gzip.compress(file.read_bytes()))
        file.unlink()
    hosts = "FROM worst_hosts"
    assert query(tmp_path, hosts) == query(fleet, hosts)
    chosen = query(tmp_path, hosts, "SET VARIABLE folders = ['*/*/db2', '*/*/db3']")
    assert sorted(host["host"] for host in chosen) == ["db2", "db3"]


def test_names_stay_text(query, story, path, tmp_path):
    name = '/a|b,\t"c"\n\'); DROP VIEW calls; --'
    file = story.file(name, story.device("vda", number(254, 0)))
    story.direct(MS, story.process(7, "=cmd"), file, busy=70 * MS)
    export(story.write(path), tmp_path / "it's")
    assert query(tmp_path, "SELECT comm, path FROM calls") == [{"comm": "=cmd", "path": name}]


def test_a_selection_narrows_the_rows(query, tmp_path):
    export(FLEET / "db1.iotrail", tmp_path, "--comm", "orders")
    assert query(tmp_path, "SELECT DISTINCT comm FROM calls") == [{"comm": "orders"}]


def test_a_trace_with_no_host_or_clock_takes_its_folders_name(query, tmp_path):
    result = run("export", "--format", "sql", "-o", tmp_path / "old", FOREIGN / "blkparse.txt")
    assert "names no host" in result.stderr
    assert query(tmp_path, "SELECT DISTINCT host, time FROM ios") == [{"host": "old", "time": None}]
    for name in ("worst_hosts", "odd_disks()", "common_culprits()", "simultaneous_stalls()"):
        assert query(tmp_path, f"FROM {name}") == []


def test_the_manuals_commands(duckdb, query, fleet, tmp_path):
    shutil.copytree(FLEET, tmp_path / "traces")
    script = "".join(re.findall(r"```sh\n(.*?)```", (TREE / "docs/fleets.md").read_text(), re.S))
    path = f"{BUILD}:{os.path.dirname(duckdb)}:{os.defpath}"
    options = {"cwd": tmp_path, "env": {"PATH": path}, "capture_output": True, "text": True}
    result = subprocess.run(["sh", "-ec", script], **options)
    assert result.returncode == 0, result.stderr
    count = "SELECT count(*) AS calls, max(time) AS last FROM "
    assert query(tmp_path, count + "'fleet/calls.parquet'") == query(fleet, count + "calls")
