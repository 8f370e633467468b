"""Traces that several tests of the page share."""

import random

from program import TREE
from story import KIB, MS, S, US, Story, number

DEMO = TREE / "src/cli/demo/recording.iotrail"


def duration(ns):
    """As the text views write it."""
    if ns is None:
        return "–"
    for unit, scale, digits in (("s", S, 2), ("ms", MS, 1), ("us", 1000, 1)):
        if ns >= scale:
            return f"{ns / scale:.{digits}f} {unit}"
    return f"{ns} ns"


def array(story, name, minor, members):
    return story.device(name, number(9, minor), flags="md,bio_based", lowers=members)


def flush(story, time, thread, disk, busy, parent):
    """An empty bio, and the request that the block layer makes to serve it."""
    bio = story.queue(time, thread, disk, 0, 0, op="flush", flags="preflush", parent=parent)
    own = {"device": disk, "op": "flush", "flags": "preflush", "request": 1 << 40 | disk}
    story.event(time + US, thread, "get_request", **bio)
    story.event(time + 2 * US, thread, "issue", bio=bio["bio"], **own)
    story.event(time + busy, 0, "complete", **own)
    story.event(time + busy, 0, "complete", **bio | {"flags": "empty", "request": bio["bio"] << 20})


def mirrored_story(seed=1):
    """
    /data is on md0, a mirror of sda and sdb, and /logs is on sdc. For ten seconds two processes
    read and write, many I/Os at once, and a third commits. Some I/Os fail, and one never ends.
    """
    chance, story = random.Random(seed), Story()
    sda, sdb, sdc = (story.device(f"sd{c}", number(8, 16 * i)) for i, c in enumerate("abc"))
    md0 = array(story, "md0", 0, [sda, sdb])
    story.mount(md0, "/data")
    story.mount(sdc, "/logs")
    journal = story.process(9, "jbd2/md0-8")
    for pid, comm in ((10, "db"), (11, "backup")):
        process, file = story.process(pid, comm), story.file(f"/logs/{comm}", sdc)
        time = pid * MS
        while time < 9000 * MS:
            busy = int(50 * US * 2 ** chance.uniform(0, 13))
            failure = {"error": -5} if chance.random() < 0.05 else {}
            op, size = chance.choice(["read", "write"]), chance.choice([4, 64]) * KIB
            story.direct(time, process, file, op, time // MS * 4096, size, busy=busy, **failure)
            time += busy + chance.randrange(MS, 50 * MS)
    for time in range(100 * MS, 9000 * MS, 400 * MS):
        commit = story.queue(time, journal, md0, 64, 4 * KIB, flags="preflush", content="journal")
        for member, busy in ((sda, 2 * MS), (sdb, 300 * MS)):
            flush(story, time + US, journal, member, busy, commit)
            story.io(time + 301 * MS, journal, member, 64, parent=commit)
        story.finish(time + 302 * MS, commit)
    story.io(5000 * MS, journal, sdc, 8, busy=0)
    return story
