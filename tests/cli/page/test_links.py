"""What a reader has found on the page can be passed on: as an address, or as a command."""

import json
import shlex

from program import rows, text
from story import MS, number


def state(page):
    return {
        "stretch": page.text("#toolbar output"),
        "source": page.text("#timeline h2"),
        "operation": page.each("#timeline .caption :checked", "e.parentNode.textContent"),
        "process": page.texts("#toolbar .chosen"),
        "calls": [row["Id"] for row in page.table("#slowest")],
        "open": page.texts(".call .verdict"),
    }


def test_a_link_reload_and_back_keep_the_view(show, shop):
    page = show(shop)
    steps = [
        lambda: page.drag("iops", 0.5, 0.95),
        lambda: page.click("#toolbar label", "sdb"),
        lambda: page.click("#timeline label", "Writes"),
        lambda: page.click("#processes .choice"),
        lambda: page.click("#slowest .opener"),
    ]
    states = [state(page)]
    for step in steps:
        step()
        assert state(page) != states[-1]
        states.append(state(page))
    assert states[-1]["process"] == ["backup (200)"] and len(states[-1]["calls"]) == 2
    assert "process" in page.plots()
    link = page.address()

    page.reload()
    assert state(page) == states[-1]
    for earlier in reversed(states[:-1]):
        page.go(-1)
        assert state(page) == earlier
    page.go(1)
    assert state(page) == states[1]

    page.open(page.file, link)
    assert state(page) == states[-1]
    assert page.each(".call .verdict", "e.getBoundingClientRect().top < innerHeight") == [True]


def test_an_address_that_makes_no_sense_does_no_harm(show_at_a_desk, shop):
    page = show_at_a_desk(shop)
    first = state(page)
    for address in ("#from=9&to=1&device=%ff&op=x&pid=-1&call=x", "#from=1e999&to=NaN&call=1e99"):
        assert state(page.open(page.file, address)) == first

    page.open(page.file, "#call=99999")
    assert "Call 99999 is not on this page" in page.text("#slowest .absent")

    # The call counts for more than a stretch and a process that leave it out.
    (slowest,) = rows("why", "--top", 1, shop)
    page.open(page.file, f"#from=4&pid=200&call={slowest['id']}")
    assert state(page) == first | {"open": [slowest["verdict"]]}


def test_a_device_of_any_name_can_be_linked_to(show_at_a_desk, story, path):
    app = story.process(7, "app")
    for minor, name in enumerate(["sda", "sda", "a&b=c %#"]):
        story.io((minor + 1) * MS, app, story.device(name, number(8, bool(minor > 1))), 0)
    page = show_at_a_desk(story.write(path))
    page.click("#toolbar label", "a&b=c %#")
    page.reload()

    assert page.text("#timeline h2") == "a&b=c %# over time"


def test_a_call_has_its_id_and_a_command_to_copy(show, shop, tmp_path):
    trace = tmp_path / "it's a trace"
    trace.write_bytes(shop.read_bytes())
    page = show(trace)
    page.click("#slowest .opener")
    command = page.text(".call .command")
    call = json.loads(text(*shlex.split(command)[1:], "--json"))

    assert page.table("#slowest")[0]["Id"] == str(call["id"])
    assert page.address() == f"#call={call['id']}"
    assert page.text(".call .verdict") == call["verdict"]

    page.click(".call .copyable button")
    page.wait_until(lambda: page.text(".call .copyable button") != "Copy")
    assert page.text(".call .copyable button") == "Copied"
    assert page.script("return String(getSelection())") == command
