"""The page with far offsets, long traces, tall and wide stacks, and many devices."""

import subprocess
from pathlib import Path

import pytest
from program import BUILD, ENVIRONMENT, IOTRAIL
from scenes import array, mirrored_story
from story import MS, S, number

# For each node, the name of the one whose branch it is on, and how the two lie on the screen.
BRANCHES = """(() => {
    const upper = e.parentNode.closest('.lowers')?.parentNode.firstChild;
    const [box, upperBox] = [e, upper ?? e].map(node => node.getBoundingClientRect());
    return {name: e.firstChild.textContent, upper: upper?.firstChild.textContent ?? null,
            left: box.left, indent: box.left - upperBox.left};
})()"""


def test_every_axis_has_a_few_distinct_labels_whatever_its_range(show_at_a_desk, shop):
    properties = Path(__file__).with_name("axis_properties.js").read_text()
    result = show_at_a_desk(shop).script(properties)

    assert result["broken"] == [] and result["ticks"] > 20_000


@pytest.mark.parametrize("first", [200 << 20, (1 << 62) + 8])
def test_a_small_region_far_into_a_disk_is_drawn(show, story, path, first):
    disk, app = story.device("sda", number(8, 0)), story.process(7, "app")
    for i in range(4):
        story.io((1 + i) * S, app, disk, first + 80 * i, op="read" if i < 2 else "write")
    page = show(story.write(path, end=5 * S))
    inked = page.inked("offsets")
    across, down, _ = min(inked, key=lambda spot: spot[1])

    assert f"counted from sector {first:,}" in page.text("[data-plot=offsets] .legend")
    assert page.point("offsets", across + 0.003, down + 0.01)["sectors"].startswith(
        f"{first + 240:,} "
    )

    # The legend has just the colours that are drawn.
    for end, names in ((0.99, ["reads", "writes"]), (0.5, ["reads"])):
        page.drag("offsets", 0.01, end)
        swatches = page.each("[data-plot=offsets] .swatch", "getComputedStyle(e).backgroundColor")
        assert page.texts("[data-plot=offsets] .key") == names
        assert {colour for *_, colour in page.inked("offsets")} == set(swatches)


def test_the_members_of_a_mirror_are_drawn_side_by_side(show, path):
    page = show(mirrored_story().write(path, end=10 * S))
    nodes = {node["name"]: node for node in page.each(".node", BRANCHES)}

    assert {name: node["upper"] for name, node in nodes.items()} == {
        **{"/data": None, "md0": "/data", "sda": "md0", "sdb": "md0"},
        **{"/logs": None, "sdc": "/logs"},
    }
    assert nodes["sda"]["left"] == nodes["sdb"]["left"] and nodes["sda"]["indent"] > 10
    page.click(".node strong", "sdc")
    assert page.text("#timeline h2") == "sdc over time"
    assert page.cut_off() == []


def test_sixty_four_devices_in_tall_and_wide_stacks(show, story, path):
    app = story.process(7, "app")
    disks = [story.device(f"nvme{i}n1", number(259, i)) for i in range(56)]
    wide = array(story, "md0", 0, disks[:24])
    tower = [wide]
    for i in range(1, 7):
        tower.append(array(story, f"md{i}", i, [tower[-1]]))
    twin = array(story, "md7", 7, [wide, disks[24]])
    story.mount(tower[-1], "/tall")
    for i, disk in enumerate(disks):
        story.io((i + 1) * MS, app, disk, 0, error=-5 * (i == 40))
    for device in (*tower, twin):
        story.finish(S + MS, story.queue(S, app, device, 0, 4096))
    page = show(story.write(path))
    page.click("#devices .diagram > .more")
    page.click("#devices .totals .more")
    nodes = page.each(".node", BRANCHES)

    assert len(page.table("#devices .totals")) == len(page.texts("button.node")) == 64
    assert [node["name"] for node in nodes if node["upper"] == "md0"] == [
        f"nvme{i}n1" for i in range(24)
    ]
    assert [node["name"] for node in nodes if node["upper"] == "md7"] == ["md0", "nvme24n1"]
    assert all(node["indent"] > 10 for node in nodes if node["upper"])
    assert page.cut_off() == []
    page.click("#devices .totals .choice", "nvme40n1")
    assert page.tiles()["Failed"] == "1"


def peak_kib(*words):
    """Through time(1): a child of this process would start out as large as it is."""
    command = ["/usr/bin/time", "--format=%M", IOTRAIL, *words]
    result = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, check=True)
    return int(result.stderr.split()[-1])


def test_a_device_takes_little_room_and_the_page_has_a_limit(story, path, tmp_path):
    """Each has one I/O that is in flight from start to end."""
    count, app, file = 3000, story.process(7, "app"), tmp_path / "page.html"
    for i in range(count):
        story.io(MS, app, story.device(f"loop{i}", number(7, i)), 0, busy=10 * S)
    story.write(path)

    assert (peak_kib("report", "--html", file, path) - peak_kib("report", path)) / count < 4
    assert file.stat().st_size < 5_000_000


@pytest.fixture(scope="module")
def scattered(tmp_path_factory):
    path = tmp_path_factory.mktemp("scattered") / "trace"
    with path.open("wb") as trace:
        subprocess.run([BUILD / "tests/cli/make_busy_trace", "100000"], stdout=trace, check=True)
    return path


def test_a_scattered_trace_stays_small(show_at_a_desk, scattered):
    """bench/page does this with ten million."""
    page = show_at_a_desk(scattered, address="#plot=calls")

    assert page.file.stat().st_size < 5_000_000
    assert page.tiles()["Calls"] == "100,000"
