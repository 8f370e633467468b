"""`report --html`, as a reader uses it in a browser."""

import re
import subprocess

import pytest
from browser import Browser
from program import BUILD, FOREIGN, TREE, report, rows, run, text
from selenium.webdriver import Keys
from story import MS, S, number

DEMO = TREE / "src/cli/demo/recording.iotrail"
CHARTS = ["heat", "throughput", "iops", "depth", "latency", "seeks", "offsets"]


@pytest.fixture(scope="module")
def browser():
    browser = Browser()
    yield browser
    browser.driver.quit()


@pytest.fixture
def show(browser, tmp_path):
    def show(*words, theme="light"):
        text("report", "--html", tmp_path / "page.html", *words)
        return browser.open(tmp_path / "page.html", theme)

    yield show
    assert browser.complaints() == []


def column(page, section, title):
    return [row[title] for row in page.table(f"#{section} table")]


def test_findings_come_first_and_lead_to_their_calls(show):
    page = show(DEMO)
    findings = report(DEMO)["findings"]
    (call,) = rows("why", "--call", findings[0]["calls"][0], DEMO)

    assert page.one("section").get_attribute("id") == "findings"
    assert page.texts("#findings li p:first-child") == [found["text"] for found in findings]
    assert page.plots() == ["slowest calls", "journal commits", "flushes", *CHARTS]

    page.click("#findings button")
    assert page.texts(".call .verdict") == [call["verdict"]]
    assert page.texts(".chain li > span:last-child")[1:] == [link["text"] for link in call["chain"]]
    lines = page.texts(".waterfall .name")
    assert lines[0] == call["call"]
    assert any(line.startswith("request") for line in lines)
    assert f"why --call {call['id']}" in page.one(".call .command").text


def test_the_waterfall_reaches_the_command(show):
    trace = FOREIGN / "trace.dat"
    (command, *_) = [row for row in rows("commands", trace) if row["name"] == "READ_10"]
    (io,) = [row for row in rows("ios", trace) if row["id"] == command["io"]]
    page = show(trace)
    page.script("revealCall(data.slowest.calls.find(c => c.row.id == arguments[0]))", *io["calls"])

    assert page.texts(".waterfall .name")[-1].startswith("SCSI READ_10, LBA")


def test_commands_are_listed_by_opcode(show):
    trace = FOREIGN / "ftrace.txt.zst"
    page = show(trace)

    shown = zip(column(page, "commands", "Command"), column(page, "commands", "Count"))
    assert list(shown) == [(row["name"], str(row["count"])) for row in report(trace)["commands"]]


def test_it_needs_nothing_else(show):
    page = show(DEMO)
    assert page.script("return performance.getEntriesByType('resource')") == []
    assert "default-src 'none'" in page.one("meta[http-equiv]").get_attribute("content")


def test_totals_and_the_heat_map_are_those_of_the_trace(show, shop):
    page = show(shop)
    tiles = page.tiles()

    assert (tiles["I/Os"], tiles["Slowest"]) == ("13", "50.0 ms")
    assert column(page, "files", "Written") == ["128 KiB", "40 KiB", "0 B"]
    assert column(page, "processes", "Read") == ["0 B", "0 B", "24 KiB"]

    # The slow write began 1.5 s into 5 s.
    across, down = min(page.inked("heat"), key=lambda spot: spot[1])
    assert across == pytest.approx(0.305, abs=0.015)
    (band, count), *_ = page.point("heat", across + 0.003, down + 0.008).items()
    low, high = map(float, re.fullmatch(r"(\S+) ms to (\S+) ms", band).groups())
    assert low <= 50.01 <= high and count == "1 I/O"
    assert page.point("throughput", across + 0.003)["written"].endswith("KiB/s")


def test_dragging_narrows_every_view(show, shop):
    page = show(shop)
    page.drag("iops", 0.5, 0.7)

    assert page.tiles()["I/Os"] == "3"
    assert column(page, "slowest", "Call") == ["pread /logs/wal"] * 3
    assert column(page, "files", "File") == ["/logs/wal"]
    assert [row["Reads"] for row in page.table("#devices > .table")] == ["3", "0"]

    page.click("#toolbar button", "Show the whole trace")
    assert page.tiles()["I/Os"] == "13"


def test_the_keyboard_reaches_everything(show, shop):
    page = show(shop)
    for _ in range(10):
        if page.script("return document.activeElement.className") != "plots":
            page.driver.switch_to.active_element.send_keys(Keys.TAB)

    page.press(Keys.END)
    assert page.tooltip() == {"all latencies": "0 I/Os"}
    page.press(Keys.SHIFT, *[Keys.PAGE_UP] * 8)
    page.press(Keys.ENTER)
    assert page.tiles()["I/Os"] == "3"
    page.press(Keys.ESCAPE)
    assert page.tiles()["I/Os"] == "13"

    page.one("#slowest .opener").send_keys(Keys.ENTER)
    assert "sda" in page.one(".call .verdict").text
    page.press(Keys.ENTER)
    assert page.all(".call") == []


def test_tables_sort_both_ways(show, shop):
    page = show(shop)
    page.click("#files th button", "File")
    assert column(page, "files", "File") == ["/backup/dump", "/data/orders", "/logs/wal"]
    page.click("#files th button", "Read")
    assert column(page, "files", "Read")[0] == "24 KiB"
    page.click("#files th button", "Read")
    assert column(page, "files", "Read")[-1] == "24 KiB"


def test_themes_follow_the_system_and_a_stage_keeps_its_colour(show, shop):
    def colours(selector):
        source = "return [...document.querySelectorAll(arguments[0])].map(getComputedStyle)"
        return set(page.script(f"{source}.map(style => style.backgroundColor)", selector))

    def brightness():
        return int(re.search(r"\d+", colours("body").pop())[0])

    page = show(shop, theme="dark")
    assert brightness() < 50
    page.click("#theme")
    assert brightness() > 200

    page.click("#slowest .opener")
    for place in ("#findings", "#timeline", "#slowest .bars", ".waterfall"):
        assert colours(f"{place} .stage-device") == {"rgb(0, 114, 178)"}
    assert "50.0 ms" in page.hover("#slowest .bars .stacked")["device"]


def test_the_stack_is_drawn_and_errors_are_marked(show, story, path):
    lowers = [story.device("sda", number(8, 0)), story.device("sdb", number(8, 16))]
    array = story.device("md0", number(9, 0), flags="md,bio_based", lowers=lowers)
    story.mount(array, "/data")
    app = story.process(7, "app")
    upper = story.queue(S, app, array, 0, 4096)
    story.io(S + MS, app, lowers[0], 0, parent=upper)
    story.io(S + MS, app, lowers[1], 0, parent=upper, error=-5)
    story.finish(S + 2 * MS, upper)
    page = show(story.write(path, end=4 * S))

    levels = [page.texts(f".level:nth-of-type({n}) strong") for n in (1, 2, 3)]
    assert levels == [["/data"], ["md0"], ["sda", "sdb"]]
    assert page.one(".stack path").get_attribute("d").count("M") == 3
    page.click(".node strong", "sda")
    assert "errors" not in page.plots()
    page.click(".node strong", "sdb")
    assert page.tiles()["Failed"] == "1"
    assert all(abs(across - 0.25) < 0.01 for across, _ in page.inked("errors") or [(1, 1)])


def test_names_stay_text(show, story, path):
    name = "/</script><!--<img src=x onerror=alert(1)>&amp;"
    disk = story.device("<b>sda", number(8, 0))
    story.mount(disk, "/<hr>")
    app = story.process(7, "<svg onload=f()", cgroup=story.cgroup("/<i>"))
    story.direct(MS, app, story.file(f"{name}\u202e\n", disk), busy=5 * MS)
    page = show(story.write(path))
    page.click("#slowest .opener")
    page.hover(".waterfall .stacked")

    assert column(page, "files", "File") == [name + r"\xe2\x80\xae\x0a"]
    assert "<svg onload=f()" in page.one("#findings").text
    assert page.texts(".node strong") == ["/<hr>", "<b>sda"]
    assert page.all("img, hr, [onload]") == [] and len(page.all("script")) == 2


@pytest.mark.parametrize("trace", ["blktrace", "blkparse.txt", "trace.dat"])
def test_imported_traces_leave_out_what_they_lack(show, trace):
    page = show(FOREIGN / trace)
    completed = {
        device["name"]: device["ops"]["read"]["completed"]
        for device in report(FOREIGN / trace)["devices"]
    }

    assert set(CHARTS) - {"seeks"} <= set(page.plots())
    assert {
        row["Device"]: int(row["Reads"]) for row in page.table("#devices > .table")
    } == completed
    assert page.all("#files") == []
    assert not re.search("NaN|undefined|null|Infinity", page.one("body").text)


def test_an_empty_selection_is_a_page_that_says_so(show, shop):
    assert "None" in show("--from", "4.5s", shop).one("#findings").text


def test_a_narrow_window_does_not_scroll_sideways(browser, show):
    browser.resize(420, 800)
    try:
        assert show(DEMO).script("return document.documentElement.scrollWidth") == 420
    finally:
        browser.resize(1280, 900)


def test_a_scattered_trace_stays_small(show, path, tmp_path):
    """bench/page does this with ten million."""
    with path.open("wb") as trace:
        subprocess.run([BUILD / "tests/cli/make_busy_trace", "200000"], stdout=trace, check=True)
    page = show(path)

    assert (tmp_path / "page.html").stat().st_size < 5_000_000
    page.script("changeView({source: sources[0]})")
    assert page.tiles()["Calls"] == "200,000"


def test_a_trace_is_not_taken_for_the_page(shop):
    before = shop.read_bytes()
    result = run("report", "--html", shop, "-d", "no-such-device")
    assert result.returncode == 2 and "--html PAGE.html TRACE" in result.stderr
    assert shop.read_bytes() == before
