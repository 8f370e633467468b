"""A figure on the page is the one that the command line gives for the same stretch."""

import json
import shlex

import pytest
from program import only, report, rows, text
from scenes import duration, mirrored_story
from story import MS, S, number


@pytest.fixture(scope="module")
def mirrored(tmp_path_factory):
    return mirrored_story().write(tmp_path_factory.mktemp("mirrored") / "trace", end=10 * S)


def nanoseconds(shown):
    value, unit = shown.removeprefix("≈ ").split()
    return float(value) * {"us": 1e3, "ms": MS, "s": S}[unit]


def size(shown):
    value, unit = shown.split()
    return pytest.approx(float(value) * 1024 ** ["B", "KiB", "MiB"].index(unit), rel=0.05)


def check_devices(page, expected, rough):
    for row in page.table("#devices .totals"):
        device = only(expected["devices"], name=row["Device"])
        ops, latency = device["ops"], device["io_latency"]
        counts = [ops["read"]["completed"], ops["write"]["completed"]]
        counts += [device["cache_flushes"], device["failed"]]

        assert [int(row[title]) for title in ("Reads", "Writes", "Flushes", "Failed")] == counts
        assert size(row["Written"]) == ops["write"]["completed_bytes"]
        assert float(row["In flight"]) == pytest.approx(device["depth"]["mean_in_flight"], rel=0.05)
        assert row["Mean"] == duration(latency["mean_ns"])
        assert row["Max"] == duration(latency["max_ns"])
        if rough:
            assert nanoseconds(row["P99"]) == pytest.approx(latency["p99_ns"], rel=0.11)
        else:
            assert row["P99"] == duration(latency["p99_ns"])


def test_a_device_has_one_latency(show, mirrored):
    page, expected = show(mirrored, address="#device=sdb"), report(mirrored)
    sdb = only(expected["devices"], name="sdb")
    tiles = page.tiles()

    check_devices(page, expected, rough=False)
    assert [tiles[name] for name in ("Median latency", "99th percentile", "Slowest")] == [
        duration(sdb["io_latency"][name]) for name in ("p50_ns", "p99_ns", "max_ns")
    ]
    assert tiles["Slowest"] == only(page.table("#operations"), Operation="flush")["Max"]
    assert sdb["io_latency"]["max_ns"] == max(
        io["total_ns"] for io in rows("ios", "-d", "sdb", mirrored)
    )

    # btt's intervals differ, and say why.
    assert page.table("#intervals")[-1]["Max"] == duration(sdb["latency"]["q2c"]["max_ns"])
    assert "none for flushes" in page.text("#intervals")
    assert "flushes included" in page.text(".definitions")


def test_an_array_has_the_flushes_that_came_with_writes(show, mirrored):
    listed = [flush for flush in rows("flushes", mirrored) if flush["device"] == "md0"]
    page = show(mirrored, address="#device=md0")

    assert only(page.table("#devices .totals"), Device="md0")["Flushes"] == str(len(listed)) == "23"
    assert "23, of which 23 came with a write" in text("report", mirrored)
    assert "flushes" in page.plots()


def test_a_stretch_holds_what_from_and_to_select(show, mirrored):
    page = show(mirrored, address="#device=sdc")
    for start, end in ((0.13, 0.9), (0.3, 0.8), (0.5, 0.99)):
        page.drag("iops", start, end)
        (_, view, *selection) = shlex.split(page.text(".definitions .command"))
        expected = json.loads(text(view, "--json", *selection))
        sdc = only(expected["devices"], name="sdc")
        slowest = [str(call["id"]) for call in rows("why", *selection)]

        check_devices(page, expected, rough=True)
        assert page.tiles()["I/Os"] == str(sdc["io_latency"]["count"])
        assert page.tiles().get("Never ended", "0") == str(sdc["pending"])
        assert [row["Id"] for row in page.table("#slowest")][:3] == slowest[:3]
        for row in page.table("#files"):
            assert size(row["Read"]) == only(expected["files"], path=row["File"])["read_bytes"]

    page.click("#toolbar label", "Calls")
    assert page.tiles()["Calls"] == str(sum(kind["count"] for kind in expected["calls"]))


def test_a_call_that_began_before_the_stretch_is_pointed_out(show, shop):
    page = show(shop, address="#from=1.52&to=1.59")
    assert page.table("#slowest") == [] and page.tiles()["I/Os"] == "0"
    assert float(page.tiles()["Mean in flight"]) > 0.3

    page.click("#slowest .note button", "Start the stretch there")
    assert [row["Took"] for row in page.table("#slowest")] == ["50.0 ms"]
    assert page.tiles()["I/Os"] == "1"


def test_a_rough_median_is_no_less_than_the_least(show, story, path):
    """Both latencies lie at the top of one row of the heat map, whose middle is 1.14 ms."""
    disk, app = story.device("sda", number(8, 0)), story.process(7, "app")
    for time, latency in ((S, 1_230_000), (2 * S, 1_240_000)):
        story.io(time, app, disk, 0, queue=10_000, busy=latency - 10_000)
    page = show(story.write(path, end=3 * S), address="#from=0.5")

    assert page.tiles()["Median latency"] == "≈ 1.2 ms"


def test_a_page_says_what_it_covers(show, shop):
    page = show(shop)
    assert set(page.texts(".scope")) == {"Over the whole trace."}
    page.drag("iops", 0.1, 0.5)
    assert set(page.texts(".scope")) == {"Over the whole trace, not just the chosen stretch."}

    page = show("--from", "2", shop)
    assert "whole trace" not in page.text("body")
    assert page.text("#call-types .scope") == f"From {page.text('#toolbar output')}."

    page = show("--comm", "db", "-d", "/data", shop, address="#from=1.2")
    assert "whole trace" not in page.text("body")
    assert "selected with --comm db --device /data" in page.text("header")
    assert "for the selected processes" in page.text("#call-types .scope")
    assert "for every process" in page.text("#intervals .scope")
    assert "report --comm db --device /data --from 1.2" in page.text(".definitions .command")


def test_a_file_that_was_made_again_follows_the_stretch(show_at_a_desk, story, path):
    disk, app = story.device("sda", number(8, 0)), story.process(7, "app")
    for time in (S, 2 * S, 3 * S):
        story.direct(time, app, story.file("/db-journal", disk))
    page = show_at_a_desk(story.write(path, end=4 * S), address="#to=2.5")

    assert [row["Written"] for row in page.table("#files")] == ["8 KiB"]


def test_losses_failures_and_what_never_ended_are_marked_where_they_began(show, story, path):
    disk, app = story.device("sda", number(8, 0)), story.process(7, "app")
    story.io(MS, app, disk, 0)
    story.event(S, 0, "lost", reason="ring_full", count=1234)
    story.io(2 * S, app, disk, 8, error=-5)
    story.io(3 * S, app, disk, 16, busy=0)
    page = show(story.write(path, end=4 * S))

    assert "1,234 lost" in page.text("header")
    assert "1,234 events" in page.text("#warnings")
    assert (page.tiles()["Failed"], page.tiles()["Never ended"]) == ("1", "1")
    assert page.texts("#slowest .trouble") == ["pending", "failed"]
    for lane, share in (("lost events", 0.25), ("failed", 0.5), ("never ended", 0.75)):
        places = [across for across, *_ in page.inked(lane)]
        assert places and all(abs(across - share) < 0.03 for across in places)
    assert page.cut_off() == []
