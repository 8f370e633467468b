"""`report --html`, as a reader uses it in a browser."""

import re

import pytest
from browser import END, ENTER, ESCAPE, PAGE_UP, SHIFT, TAB
from program import FOREIGN, report, rows, run
from scenes import DEMO
from story import MS, S, number

CHARTS = ["heat", "throughput", "iops", "depth", "latency", "seeks", "offsets"]


def column(page, section, title):
    return [row[title] for row in page.table(f"#{section}")]


def test_findings_lead_to_their_calls(show):
    page = show(DEMO)
    findings = report(DEMO)["findings"]
    (call,) = rows("why", "--call", findings[0]["calls"][0], DEMO)

    assert page.texts("#findings li p:first-child") == [found["text"] for found in findings]
    assert page.plots() == ["slowest calls", "journal commits", "flushes", *CHARTS]

    page.click("#findings li button")
    assert page.texts(".call .verdict") == [call["verdict"]]
    assert page.texts(".chain li > span:last-child")[1:] == [link["text"] for link in call["chain"]]
    lines = page.texts(".tree .name")
    assert lines[0] == call["call"]
    assert any(line.startswith("request") for line in lines)
    assert page.cut_off() == []


def test_the_waterfall_reaches_the_command(show_at_a_desk):
    trace = FOREIGN / "trace.dat"
    (command, *_) = [row for row in rows("commands", trace) if row["name"] == "READ_10"]
    (io,) = [row for row in rows("ios", trace) if row["id"] == command["io"]]
    page = show_at_a_desk(trace, address=f"#call={io['calls'][0]}")

    assert page.texts(".tree .name")[-1].startswith("SCSI READ_10, LBA")


def test_commands_are_listed_by_their_whole_names(show):
    trace = FOREIGN / "ftrace.txt.zst"
    page = show(trace)

    shown = zip(column(page, "commands", "Command"), column(page, "commands", "Count"))
    assert list(shown) == [(row["name"], str(row["count"])) for row in report(trace)["commands"]]
    assert set(page.each("#commands .wrapped", "e.clientHeight < 25")) == {True}
    assert page.cut_off() == []


def test_it_needs_nothing_else_and_has_a_theme_for_day_and_night(show_at_a_desk, shop):
    def colours(selector):
        return set(page.each(selector, "getComputedStyle(e).backgroundColor"))

    def is_dark():
        return int(re.search(r"\d+", colours("body").pop())[0]) < 128

    page = show_at_a_desk(shop)
    assert page.script("return performance.getEntriesByType('resource')") == []
    assert "default-src 'none'" in page.script(
        "return document.querySelector('meta[http-equiv]').content"
    )
    assert is_dark() == page.dark
    page.click("#theme")
    assert is_dark() != page.dark

    page.click("#slowest .opener")
    places = ("#profile", "#timeline", "#slowest .bars", ".waterfall")
    (colour,) = colours(", ".join(f"{place} .stage-device" for place in places))
    assert all(colours(f"{place} .stage-device") == {colour} for place in places)
    assert "50.0 ms" in page.hover("#slowest .bars .stacked")["device"]


def test_the_heat_map_has_each_io_where_it_began(show_at_a_desk, shop):
    page = show_at_a_desk(shop)

    # The slow write began 1.5 s into 5 s.
    across, down, _ = min(page.inked("heat"), key=lambda spot: spot[1])
    assert across == pytest.approx(0.297, abs=0.006)
    (band, count), *_ = page.point("heat", across + 0.003, down + 0.008).items()
    low, high = map(float, re.fullmatch(r"(\S+) ms to (\S+) ms", band).groups())
    assert low <= 50.01 <= high and count == "1 I/O"
    assert page.point("throughput", across + 0.003)["written"].endswith("KiB/s")


def test_dragging_narrows_every_view(show, shop):
    page = show(shop)
    assert column(page, "files", "Written") == ["128 KiB", "40 KiB", "0 B"]
    page.drag("iops", 0.5, 0.7)

    assert page.tiles()["I/Os"] == "3"
    assert column(page, "slowest", "Call") == ["pread /logs/wal"] * 3
    assert column(page, "files", "File") == ["/logs/wal"]
    assert column(page, "devices .totals", "Reads") == ["3", "0"]

    page.click("#toolbar button", "Widen again")
    assert page.tiles()["I/Os"] == "13"


def test_the_keyboard_narrows_and_widens(show, shop):
    page = show(shop)
    page.focus("#timeline .caption :checked")
    page.press(TAB, END)
    assert page.tooltip() == {"all latencies": "0 I/Os"}

    page.press(SHIFT, *[PAGE_UP] * (8 if page.width > 1000 else 2))
    page.press(ENTER)
    assert page.tiles()["I/Os"] == "3"
    page.press(ESCAPE)
    assert page.tiles()["I/Os"] == "13"


def test_the_focus_survives_drawing(show, shop):
    page = show(shop, address="#from=1")
    for control in ("#slowest .opener", "#processes .choice", "#devices .totals .choice", ".node"):
        page.focus(f"button{control}" if control == ".node" else control)
        before = page.focused()
        page.press(ENTER)
        page.script("drawView()")
        assert page.focused() == before
        page.press(ENTER)

    page.focus("#slowest .opener")
    page.press(ENTER, TAB)
    inside = page.focused()
    page.resize(page.width - 10, 700)
    page.press(ESCAPE)
    assert page.focused() == inside and len(page.texts(".call")) == 1

    # A control that goes away leaves the focus nearby.
    page.go(-1)
    page.focus("#toolbar button:last-child")
    page.press(ENTER)
    assert page.focused() == "toolbar"


def test_the_arrow_says_how_a_table_is_sorted(show, shop):
    def arrows():
        return page.each("#files th[aria-sort] button", "getComputedStyle(e, '::after').content")

    page = show(shop)
    falling = ["/backup/dump in c0ffeec0ffee", "/data/orders", "/logs/wal"]
    assert (column(page, "files", "File"), arrows()) == (falling, ['" ↓"'])
    page.click("#files th button", "Both")
    assert (column(page, "files", "File"), arrows()) == (falling[::-1], ['" ↑"'])
    page.click("#files th button", "Read")
    assert (column(page, "files", "Read")[0], arrows()) == ("24 KiB", ['" ↓"'])
    page.click("#files th button", "File")
    assert (column(page, "files", "File"), arrows()) == (falling, ['" ↑"'])
    page.click("#slowest th button", "Stages")
    assert column(page, "slowest", "Took")[0] == "50.0 ms"
    assert page.texts("#slowest th[aria-sort=descending]") == ["Stages"]


def test_moments_are_all_written_alike(show, shop):
    labels = "return momentTicks(timeAt(view.stretch.from), timeAt(view.stretch.to), 900)"
    for trace, form in ((DEMO, r"\d\d:\d\d:\d\d(\.\d+)?"), (FOREIGN / "blkparse.txt", r"[\d.]+ s")):
        page = show(trace)
        page.point("heat", 0.5)
        stretches = [page.text("#toolbar output"), page.text("#tooltip strong")]
        moments = [moment for stretch in stretches for moment in stretch.split(" to ")]
        moments += column(page, "slowest", "Began")
        moments += [tick["label"] for tick in page.script(labels)]

        assert len(moments) > 10 and all(re.fullmatch(form, moment) for moment in moments), moments

    began = column(show(DEMO), "slowest", "Began")[0]
    assert began[: len("00:00:00.000")] in run("why", "--top", "1", DEMO).stdout


def test_names_stay_text(show, story, path):
    name = "/</script><!--<img src=x onerror=alert(1)>&amp;" + "long" * 25
    disk = story.device("<b>sda&call=1", number(8, 0))
    story.mount(disk, "/<hr>")
    app = story.process(7, "<svg onload=f()", cgroup=story.cgroup("/<i>"))
    story.direct(MS, app, story.file(f"{name}\u202e\n", disk), busy=5 * MS)
    page = show(story.write(path))
    page.click("#slowest .opener")
    page.hover(".tree .stacked")

    assert column(page, "files", "File") == [name + r"\xe2\x80\xae\x0a"]
    assert "<svg onload=f()" in page.text("#slowest")
    assert page.texts(".node strong") == ["/<hr>", "<b>sda&call=1"]
    assert page.script("return document.querySelectorAll('img, hr, [onload], script').length") == 2
    assert page.cut_off() == []


@pytest.mark.parametrize("trace", ["blktrace", "blkparse.txt", "trace.dat"])
def test_imported_traces_leave_out_what_they_lack(show_at_a_desk, trace):
    page = show_at_a_desk(FOREIGN / trace)
    devices = report(FOREIGN / trace)["devices"]

    assert set(CHARTS) - {"seeks"} <= set(page.plots())
    assert {row["Device"]: int(row["Reads"]) for row in page.table("#devices .totals")} == {
        device["name"]: device["ops"]["read"]["completed"] for device in devices
    }
    assert page.texts("#files") == []
    assert not re.search("NaN|undefined|null|Infinity", page.text("body"))


def test_processes_that_moved_no_data_are_still_listed(show, story, path):
    disk, app = story.device("sda", number(8, 0)), story.process(7, "fstrim")
    story.io(S, app, disk, 0, op="discard", busy=3 * MS)
    page = show(story.write(path, end=2 * S))

    (row,) = page.table("#processes")
    assert (row["Process"], row["Bios"], row["Slowest"]) == ("fstrim (7)", "1", "3.0 ms")
    page.drag("iops", 0.1, 0.3)
    assert "None of these" in page.text("#processes") and page.texts("#processes table") == []


def test_an_empty_selection_is_a_page_that_says_so(show_at_a_desk, shop):
    assert "None" in show_at_a_desk("--from", "4.5s", shop).text("#findings")


def test_a_trace_is_not_taken_for_the_page(shop):
    before = shop.read_bytes()
    result = run("report", "--html", shop, "-d", "no-such-device")
    assert result.returncode == 2 and "--html PAGE.html TRACE" in result.stderr
    assert shop.read_bytes() == before
