"""Foreign traces name an I/O only by its sector. These pin down which events belong together."""

import pytest
from foreign import blkparse, lives
from program import only, report, rows, run


@pytest.fixture
def trace(path):
    def write(script):
        path.write_text(blkparse(script))
        return path

    return write


def test_a_lost_completion_does_not_pair_with_later_io_on_its_sector(trace):
    path = trace(
        """
        0 D R 100 + 8
        5000 D R 100 + 8
        5010 C R 100 + 8
        6000 D R 100 + 8
        6020 C R 100 + 8
        """
    )
    assert lives(path) == [
        ("read", 100, 8, None, "lost"),
        ("read", 100, 8, 10, "done"),
        ("read", 100, 8, 20, "done"),
    ]


@pytest.mark.parametrize("kept", ["Q", "QG", "QGI", "QGID"])
def test_what_is_left_of_an_earlier_io_takes_no_step_of_a_later_one(trace, kept):
    earlier = [f"{i} {action} W 8 + 8" for i, action in enumerate(kept)]
    later = [f"{1000 + i} {action} W 8 + 8" for i, action in enumerate("QGIDC")]
    done = only(rows("ios", trace("\n".join(earlier + later))), completion="done")
    assert (done["time_ns"], done["insert_ns"], done["total_ns"]) == (1_000_000, 1_002_000, 4000)


def test_concurrent_io_on_one_sector_ends_in_order_and_keeps_its_direction(trace):
    path = trace(
        """
        0 D R 100 + 8
        1 D W 100 + 8
        2 D R 100 + 8
        10 C W 100 + 8
        20 C R 100 + 8
        22 C R 100 + 8
        """
    )
    assert [life[::3] for life in lives(path)] == [("read", 20), ("write", 9), ("read", 20)]


def test_a_sector_that_never_drains_is_not_taken_for_losses(trace):
    depth, count = 8, 10_000
    steps = [(10 * i, "D") for i in range(count)]
    steps += [(10 * (i + depth) - 1, "C") for i in range(count)]
    path = trace("\n".join(f"{time} {action} R 0 + 8" for time, action in sorted(steps)))
    assert set(lives(path)) == {("read", 0, 8, 10 * depth - 1, "done")}


def test_an_io_from_before_a_gap_gives_way(trace):
    path = trace(
        """
        0 Q R 100 + 8
        1 D R 100 + 8
        ...
        900 Q R 100 + 8
        901 D R 100 + 8
        910 C R 100 + 8
        """
    )
    assert [life[3:] for life in lives(path)] == [(None, "lost"), (10, "done")]


def test_merges_at_both_ends_and_of_requests_make_one_io(trace):
    path = trace(
        """
        0 Q W 16 + 8
        1 G W 16 + 8
        2 I W 16 + 8
        3 Q W 8 + 8
        4 F W 8 + 8
        5 Q W 32 + 8
        6 G W 32 + 8
        7 I W 32 + 8
        8 Q W 24 + 8
        9 M W 24 + 8
        10 M W 32 + 8
        20 D W 8 + 32
        50 C W 8 + 32
        """
    )
    assert lives(path) == [("write", 8, 32, 50, "done")]
    q2c = report(path)["devices"][0]["latency"]["q2c"]
    assert (q2c["count"], q2c["min_ns"], q2c["max_ns"]) == (4, 42_000, 50_000)


@pytest.mark.parametrize(
    "inserts", ["0 I W 8 + 16", "0 I W 8 + 8", "0 I W 16 + 8", "0 I W 16 + 8\n5 I W 8 + 8"]
)
def test_inserts_and_completions_alone_give_their_latency(trace, inserts):
    path = trace(f"{inserts}\n70 C W 8 + 16")
    assert lives(path) == [("write", 8, 16, 70, "done")]
    assert report(path)["devices"][0]["latency"]["i2c"]["max_ns"] == 70_000
    assert "no issues" in run("ios", path).stderr


def test_issues_and_completions_alone_give_the_devices_latency(trace):
    latency = report(trace("0 D R 8 + 8\n1 D R 64 + 8\n5 C R 64 + 8\n9 C R 8 + 8"))["devices"][0][
        "latency"
    ]
    assert [latency["d2c"][key] for key in ("count", "min_ns", "max_ns")] == [2, 4000, 9000]
    assert latency["q2c"]["count"] == 0


@pytest.mark.parametrize("script", ["0 I R 8 + 8\n9 C R 8 + 8", "0 D R 8 + 8\n9 D R 64 + 8"])
def test_figures_that_need_missing_actions_are_not_observed(trace, script):
    (device,) = report(trace(script))["devices"]
    depth = device["depth"]
    assert [device["merge_ratio"], depth["max_on_device"], depth["busy_ns"]] == [None] * 3


def test_the_median_size_is_one_that_a_request_can_have(trace):
    path = trace("0 C R 0 + 1\n1 C R 8 + 256\n2 C R 800 + 2048")
    assert report(path)["devices"][0]["sizes"]["p50_bytes"] == 128 * 1024


def test_queues_and_completions_alone_give_each_bios_latency(trace):
    path = trace("0 Q W 8 + 8\n1 G W 8 + 8\n2 Q W 16 + 8\n3 M W 16 + 8\n70 C W 8 + 16")
    assert lives(path) == [("write", 8, 16, 70, "done")]
    assert report(path)["devices"][0]["latency"]["q2c"]["count"] == 2


def test_a_partial_completion_and_a_requeue_stay_one_io(trace):
    path = trace(
        """
        0 Q R 0 + 24
        1 D R 0 + 24
        10 C R 0 + 8
        11 R R 8 + 16
        12 I R 8 + 16
        13 D R 8 + 16
        30 C R 8 + 16 [65531]
        """
    )
    assert lives(path) == [("read", 0, 24, 30, "done")]
    assert rows("ios", path)[0]["error"] == -5


@pytest.mark.parametrize("queued", ["0 Q FWFS 8 + 8\n0 G FWFS 8 + 8", ""])
def test_a_write_in_a_flush_sequence_ends_at_its_second_completion(trace, queued):
    path = trace(
        f"""
        {queued}
        0 D FN
        10 C FN 0
        10 D WS 8 + 8
        20 C WS 8 + 8
        21 D FN
        90 C FN 0
        91 C WS 8
        """
    )
    write = only(rows("ios", path), op="write")
    assert (write["issue_ns"], write["device_ns"], write["bytes"]) == (10_000, 81_000, 4096)
    assert [life[0] for life in lives(path)].count("flush") == 2
    assert len(lives(path)) == 3


def test_old_kernels_issue_a_flush_as_a_write(trace):
    path = trace("0 Q FWS\n1 G FWS\n2 I FWS\n3 D FWS\n40 C WS 0\n41 C WS 0")
    assert lives(path) == [("flush", None, 0, 40, "done")]


def test_a_flush_whose_command_is_not_traced_keeps_its_latency(trace):
    path = trace("0 Q FWS\n1 G FWS\n2 I FWS\n900 C WS 0")
    assert [(io["op"], io["total_ns"]) for io in rows("ios", path)] == [("flush", 900_000)]


@pytest.mark.parametrize("completion, stuck", [("", False), ("@253,0 9 C W 8 + 8", True)])
def test_a_device_without_completions_is_not_called_stuck(trace, completion, stuck):
    path = trace(
        f"""
        @253,0 0 Q W 0 + 8
        @253,0 1 Q W 8 + 8
        {completion}
        60000000 D R 0 + 8
        60000001 C R 0 + 8
        """
    )
    assert ("pending" in [finding["kind"] for finding in report(path)["findings"]]) == stuck
    assert ("no completions (C) on 253,0" in run("report", path).stderr) != stuck


def test_a_split_that_is_not_in_the_trace_leaves_nothing_open(trace):
    path = trace("0 Q R 0 + 16\n1 D R 0 + 8\n2 D R 8 + 8\n10 C R 0 + 8\n20 C R 8 + 8")
    assert sorted(lives(path)) == [("read", 0, 8, 9, "done"), ("read", 8, 8, 20, "done")]


def test_the_rest_of_a_split_may_be_queued_again(trace):
    path = trace(
        "0 Q R 0 + 16\n1 X R 0 / 8\n2 Q R 8 + 8\n3 D R 0 + 8\n4 D R 8 + 8\n9 C R 0 + 8\n9 C R 8 + 8"
    )
    assert sorted(lives(path)) == [("read", 0, 8, 9, "done"), ("read", 8, 8, 9, "done")]


def test_a_remap_through_a_partition_leads_to_the_parent(trace):
    path = trace(
        """
        @253,0 0 Q W 64 + 16
        @8,1 1 A W 1072 + 8 <- (253,0) 72
        2 A W 3120 + 8 <- (8,1) 1072
        3 Q W 3120 + 8
        4 D W 3120 + 8
        9 C W 3120 + 8
        @253,0 10 C W 64 + 16
        """
    )
    ios = rows("ios", path)
    assert only(ios, device="8,0")["parents"] == [only(ios, device="253,0")["id"]]
    assert len(rows("ios", "-d", "253:0", path)) == 2


def test_a_start_in_mid_io_is_marked(trace):
    path = trace("0 C R 500 + 8\n1 Q W 16 + 8\n2 M W 16 + 8\n3 D W 8 + 16\n9 C W 8 + 16")
    assert lives(path) == [("read", 500, 8, None, "began_before"), ("write", 8, 16, 8, "done")]


def test_passthrough_commands_pair_by_order(trace):
    path = trace("0 D R 36 (12 00 ..)\n7 C R (12 00 ..) [0]\n8 D N 0 (00 ..)\n9 C N (00 ..) [2]")
    assert [(io["op"], io["device_ns"], io["error"]) for io in rows("ios", path)] == [
        ("passthrough", 7000, 0),
        ("passthrough", 1000, -5),
    ]


def test_more_io_in_flight_than_the_table_holds_is_all_accounted_for(trace):
    count = 40_000
    issues = [f"{i} D R {8 * i} + 8" for i in range(count)]
    path = trace("\n".join([*issues, f"{count} C R {8 * (count - 1)} + 8"]))
    endings = [life[4] for life in lives(path)]
    assert len(endings) == count and endings[-1] == "done"
    assert f"{endings.count('lost'):,} I/Os were counted as lost" in run("report", path).stderr
