"""`compare`, on runs whose latencies are drawn from known distributions."""

import json
import random

import pytest
from program import FOREIGN, only, rows, run, text
from story import KIB, MS, US, S, Story, number

SDA = number(8, 0)


@pytest.fixture
def make(tmp_path):
    """A closed loop of writes. `slow(i)` is added to the device's noisy time for each."""
    seeds = iter(range(1000))

    def make(count=600, busy=MS, slow=lambda i: 0, disk="sda", comm="db", more=None, **call):
        seed = next(seeds)
        chance = random.Random(seed)
        story = Story()
        story.device(disk, SDA, sectors=1 << 30)
        story.mount(SDA, "/data")
        db, wal = story.process(100 + seed, comm), story.file("/data/wal", SDA)
        now = S
        for i in range(count):
            took = int(busy * chance.lognormvariate(0, 0.4)) + slow(i)
            story.direct(now, db, wal, offset=i * call.get("size", 4 * KIB), busy=took, **call)
            now += took + call.get("queue", 0) + 50 * US
        if more:
            more(story)
        return story.write(tmp_path / f"{seed}.data")

    return make


def compare(*words):
    (found,) = rows("compare", *words)
    return found


@pytest.mark.parametrize("count", [3, 30, 600])
def test_runs_of_one_workload_are_the_same_whatever_their_length(make, count):
    first = make(count)
    for other in (make(count), make(count), make(5 * count)):
        found = compare("--fail-above", "0", first, other)
        assert (found["verdict"], found["changes"], found["load"]) == ("same", [], [])
    assert "no difference" in text("compare", first, first)


def test_a_change_is_put_down_to_its_reason_per_call(make):
    before, after = make(), make(2000, queue=2 * MS)
    found = compare(before, after)
    (change,) = found["changes"]

    assert (found["verdict"], compare(after, before)["verdict"]) == ("slower", "faster")
    assert (change["call"], change["comm"], change["stage"]) == ("pwrite", "db", "queue")
    assert change["after_ns"] - change["before_ns"] == pytest.approx(2 * MS, rel=0.01)
    assert only(found["devices"], device="sda", op="write")["verdict"] == "slower"


def test_the_limit_sets_the_exit_status(make):
    before, after = make(), make(busy=3 * MS // 2)
    past = run("compare", "--fail-above", "20%", "--json", before, after)

    assert past.returncode == 4 and "pwrite by db is past the limit of 20%" in past.stderr
    assert json.loads(past.stdout)["verdict"] == "slower"
    for words in (["--fail-above=80", before, after], ["--fail-above=20", after, before]):
        assert run("compare", *words).returncode == 0


@pytest.mark.parametrize(
    "slow, verdict, tail_only",
    [
        (lambda i: 50 * MS * (1500 < i < 1540), "slower", False),
        (lambda i: 5 * S * (i == 7), "slower", False),
        (lambda i: 7 * MS * (i % 65 == 0), "slower", True),
        (lambda i: 30 * MS * (i == 7), "same", False),
    ],
    ids=["a bad stretch", "a stall", "a worse tail", "one hiccup"],
)
def test_trouble_that_comes_and_goes(make, slow, verdict, tail_only):
    (call,) = compare(make(3000), make(3000, slow=slow))["calls"]

    assert (call["verdict"], call["tail_only"]) == (verdict, tail_only)


def test_too_few_calls_are_not_passed_off_as_the_same(make):
    assert "too few or too uneven" in compare(make(1), make(1, busy=20 * MS))["text"]


def test_another_disk_and_another_name_still_compare(make):
    found = compare(make(), make(busy=MS // 4, disk="nvme0n1", comm="db-new"))
    (change,) = found["changes"]

    assert (found["verdict"], change["culprit"]["name"]) == ("faster", "nvme0n1")
    assert change["before_ns"] == pytest.approx(4 * change["after_ns"], rel=0.1)


def test_a_newcomers_own_calls_are_load_and_not_a_slowdown(make):
    def backup(story):
        process, dump = story.process(50, "backup"), story.file("/data/dump", SDA)
        for i in range(30):
            story.direct(5 * S + i * S, process, dump, size=1024 * KIB, busy=900 * MS)

    found = compare(make(), make(more=backup))

    assert found["verdict"] == "same"
    assert only(found["load"], comm="backup")["before"] == 0


def test_settings_and_load_that_differ_are_listed(make):
    def settings(scheduler, limit):
        def tell(story):
            told = {"scope": "device", "id": SDA}
            story.event(0, 0, "setting", **told, name="scheduler", value=scheduler)
            story.event(0, 0, "setting", **told, name="nr_requests", value="64")
            told = {"scope": "cgroup", "id": story.cgroup("/batch")}
            story.event(0, 0, "setting", **told, name="memory.max", value=limit)

        return tell

    before = make(more=settings("none", "max"))
    found = compare(before, make(size=64 * KIB, more=settings("bfq", "4096")))
    size = only(found["load"], call="pwrite", name="mean_bytes")

    assert [(s["of"], s["name"], s["before"], s["after"]) for s in found["settings"]] == [
        ("sda", "scheduler", "none", "bfq"),
        ("/batch", "memory.max", None, "4096"),
    ]
    assert (size["before"], size["after"]) == (4 * KIB, 64 * KIB)
    assert not compare(before, make())["settings"]


def test_other_tools_traces_compare_by_their_ios(make, tmp_path):
    traces = [tmp_path / "a.bin", tmp_path / "b.bin"]
    for source, trace in zip((make(), make(busy=3 * MS)), traces):
        text("export", "--format", "blktrace", "-o", trace, source)
    found = compare(*traces)
    (change,) = found["changes"]

    assert (found["verdict"], found["basis"]) == ("slower", "ios")
    assert (change["call"], change["op"], change["stage"]) == (None, "write", "device")
    assert compare(FOREIGN / "blkparse.txt", FOREIGN / "blkparse.txt")["verdict"] == "same"


def test_the_page_has_both_sides_and_names_stay_text(make, tmp_path):
    page, name = tmp_path / "page.html", "<b>&\x1b"
    shown = text("compare", "--html", page, make(comm=name), make(comm=name, queue=2 * MS))
    markup = page.read_text()

    assert r"pwrite by <b>&\x1b" in shown and r"pwrite by &#60;b&#62;&#38;\x1b" in markup
    assert "<b>" not in markup and "<script" not in markup
    assert markup.count('class="stage-device"') == 4


def test_what_cannot_be_compared_is_refused(make, tmp_path):
    writes, reads = make(5), make(5, op="read")
    for words, status, message in [
        ([writes], 2, "two traces"),
        (["-", "-"], 2, "only one"),
        (["--fail-above", "-5", writes, writes], 2, "not a percentage"),
        (["--html", reads, writes, reads], 2, "would be written over"),
        (["--html", tmp_path / "page.html", writes, reads], 1, "in common"),
        (["--comm", "nobody", "-e", "calls", writes, reads], 1, "no selected call"),
    ]:
        result = run("compare", *words)
        assert result.returncode == status and message in result.stderr
    assert not (tmp_path / "page.html").exists()


def test_a_rival_with_a_deep_queue_does_not_drown_the_application(make):
    def backup(story):
        dump = story.file("/data/dump", SDA)
        for i in range(200):
            story.direct(5 * S + i * US, story.process(2000 + i, "backup"), dump, busy=2 * S)

    found = compare(make(more=backup), make(busy=3 * MS, more=backup))

    assert only(found["calls"], comm="db")["verdict"] == found["verdict"] == "slower"


def test_a_small_change_in_uneven_calls_is_only_unclear(make):
    (call,) = compare(make(3000), make(3000, busy=5 * MS // 4))["calls"]

    assert (call["verdict"], call["inconclusive"]) == ("same", True)
    assert compare(make(queue=9 * MS), make(queue=11 * MS))["verdict"] == "slower"
