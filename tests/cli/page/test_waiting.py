"""The profile, a call's segments, waits for other processes, and the flame graph."""

import re

import pytest
from program import only, report, rows
from scenes import DEMO, duration
from story import MS, S, US, Story, number


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    """
    db makes 2,000 quick reads of sda from one function, and 30 slow ones of sdb from another.
    A client waits on a pipe for the last of those. One short read of sdc is not among the slowest.
    """
    story = Story()
    sda, sdb, sdc = (story.device(f"sd{c}", number(8, 16 * i)) for i, c in enumerate("abc"))
    db, client = story.process(7, "db"), story.process(8, "client")
    table, index, spare = (story.file(f"/{i}", disk) for i, disk in enumerate((sda, sdb, sdc)))

    def call(time, file, op, busy, frames):
        story.direct(time, db, file, op, busy=busy)
        story.event(time + busy + 25 * US, db, "user_stack", cause="call", frames=frames)

    for i in range(2000):
        call(i * MS, table, "read", 500 * US, "pread;fetch_row;<main>")
    for i in range(30):
        call(3 * S + i * 100 * MS, index, "read", (50 + i) * MS, "pread;probe_index;<main>")
    story.direct(7 * S, db, spare, "read", busy=50 * US)

    story.event(5899 * MS, client, "ipc_enter", call="read", channel="pipe", object=1, id=1)
    story.event(5980 * MS, client, "wait", asleep_ns=81 * MS - US, waker=db)
    story.event(5980 * MS, client, "ipc_exit", result=1)
    return story.write(tmp_path_factory.mktemp("waiting") / "trace", ["system"], end=8 * S)


def test_the_page_leads_with_the_profile(show, trace):
    page, expected = show(trace), report(trace)["profile"]
    shown = page.table("#profile")

    assert page.each("section", "e.id")[0] == "profile" and len(shown) > 3
    for row, line in zip(shown, expected):
        assert row["Reason"].startswith(line["reason"])
        assert row["Culprit"].split()[0] == ((line["culprit"] or {}).get("name") or "–")
        assert (row["Time"], row["Calls"]) == (duration(line["total_ns"]), f"{line['calls']:,}")
    for title, name in (("Of all time", "share"), ("Of the tail", "tail_share")):
        assert shown[0][title] == f"{expected[0][name]:.0%}"

    median, tail = page.texts(".contrasts li:first-child .largest")
    assert re.fullmatch(r"9\d% device\.\w+, sda", median)
    assert re.fullmatch(r"100% device\.\w+, sdb", tail)
    latency = only(report(trace)["calls"], call="pread")["latency"]
    assert page.texts(".contrasts li:first-child b") == [
        duration(latency[name]) for name in ("p50_ns", "p99_ns")
    ]
    assert page.cut_off() == []


def test_a_line_of_the_profile_opens_its_example_however_quick(show, trace):
    page = show(trace, address="#from=1&to=2")
    line = next(line for line in report(trace)["profile"] if "sdc" in str(line["culprit"]))
    (call,) = rows("why", "--call", line["examples"][0], trace)
    if page.texts("#profile .table > .more"):
        page.click("#profile .table > .more")
    page.click("#profile .examples button", str(call["id"]))

    assert call["total_ns"] < 100 * US and page.text(".call .verdict") == call["verdict"]
    assert page.address() == f"#call={call['id']}"


def test_an_opened_call_has_its_segments(show):
    (call,) = rows("why", "--top", 1, DEMO)
    page = show(DEMO, address=f"#call={call['id']}")
    longest = max(call["segments"], key=lambda segment: segment["total_ns"])
    pieces = page.script(
        """return [...document.querySelectorAll('.placed .bar')].map(
            ({style}) => [parseFloat(style.left), parseFloat(style.width)])"""
    )
    expected = [
        100 * ns / call["total_ns"]
        for segment in call["segments"]
        for ns in (segment["time_ns"] - call["time_ns"], segment["total_ns"])
    ]

    assert sum(sorted(pieces), []) == pytest.approx(expected, abs=0.001)
    assert page.texts(".segments .name .key")[0] == call["reason"]
    assert page.texts(".segments .certainty")[0] == call["certainty"]
    assert call["culprit"]["name"] in page.texts(".segments .culprit")[0]
    assert page.hover(".placed .bar")["certainty"] == longest["certainty"]


def test_a_wait_for_another_process_is_listed_as_in_why(show, trace):
    slowest = rows("why", trace)
    page = show(trace)
    assert [row["Id"] for row in page.table("#slowest")] == [str(call["id"]) for call in slowest]

    page.click("#slowest .opener")
    assert (slowest[0]["cause"], slowest[0]["comm"]) == ("peer", "client")
    assert page.text(".call .verdict") == slowest[0]["verdict"]
    assert page.texts(".chain li > span:last-child")[1:] == [
        link["text"] for link in slowest[0]["chain"]
    ]


def test_the_flame_graph_runs_from_the_code_to_the_culprit(show, trace, shop):
    def widths():
        return dict(page.each(".flame", "[e.firstChild.textContent, e.offsetWidth]"))

    page = show(trace)
    slow_ns = sum((50 + i) * MS for i in range(30))
    assert widths()["probe_index"] / widths()["<main>"] == pytest.approx(
        slow_ns / (slow_ns + 2000 * 530 * US), abs=0.01
    )

    page.click(".flame button", "probe_index")
    reason = report(trace)["profile"][0]["reason"]
    assert page.texts(".flame button") == ["probe_index", "pread", "pread", reason, "sdb"]
    page.click(".zoomed button")
    assert page.texts(".call .frames li") == ["pread", "probe_index", "<main>"]
    page.click(".zoomed button", "All")
    assert "fetch_row" in widths()

    assert show(shop).texts("#flames") == []


def test_many_deep_stacks_make_a_graph_of_bounded_size(show_at_a_desk, story, path):
    disk, app = story.device("sda", number(8, 0)), story.process(7, "app")
    file = story.file("/table", disk)
    for i in range(100):
        frames = ";".join(f"f{i}_{depth}" for depth in range(90))
        story.direct(i * S, app, file, "read", busy=(100 + i) * MS)
        story.event(
            i * S + (100 + i) * MS + 25 * US, app, "user_stack", cause="call", frames=frames
        )
    names = show_at_a_desk(story.write(path)).texts(".flame button")

    assert "f99_0" in names and len(names) <= 600
