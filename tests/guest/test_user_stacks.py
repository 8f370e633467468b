"""--stacks, on a program without frame pointers whose source says who calls what."""

import re
import subprocess

from faults import adjustable_disk
from lab import programs
from lab.trace import where

ORDER = ["write", "store", "save_order", "main"]


def contained_copy(program, folder):
    """A root with the program stripped, and its symbols in a debug file found by build id."""
    notes = subprocess.check_output(["llvm-readelf", "--notes", program], text=True)
    first, rest = re.search(r"Build ID: (..)(\w+)", notes).groups()
    debug = folder / f"usr/lib/debug/.build-id/{first}/{rest}.debug"
    debug.parent.mkdir(parents=True)
    subprocess.run(["llvm-objcopy", "--only-keep-debug", program, debug], check=True)
    subprocess.run(["llvm-objcopy", "--strip-all", program, folder / "contained"], check=True)
    return folder


def up_to_main(frames):
    return frames[: frames.index("main") + 1]


def test_slow_calls_and_their_culprits_name_their_code(guest, storage, tracer, tmp_path):
    disk = adjustable_disk(storage)
    mapper = storage.dm(f"linear {disk} 0", size_mb=60)
    data = storage.filesystem("ext4", mapper)
    program = programs.built(guest.machine.kernel.architecture, False)[-1].with_name("callers")
    root = contained_copy(program, guest.machine.out / tmp_path.name)
    guest.defer("rm -r /tmp/root /tmp/callers /tmp/perf-*.map")
    guest.run(f"cp -r {root} /tmp/root; cp {program} /tmp; mkdir /tmp/root/tmp /tmp/root/data")
    container = (
        f"mount --bind /tmp/root /tmp/root; mount --bind {data} /tmp/root/data; cd /tmp/root; "
        "pivot_root . .; exec ./contained data/b jit"
    )
    guest.workload(f"open {data}/a direct", "write", f"open {data}/b", "write", "syncfs")

    with tracer.recording("-d", mapper, "--stacks-over", "100ms") as trace:
        guest.workload("name quick", f"open {data}/b", "read")
        storage.tune_scsi(delay=40)
        guest.run(f"/tmp/callers {data}/a order invoice order thread jit fault")
        guest.run(f"unshare --mount --pid --fork sh -ec '{container}'")

        storage.dmsetup("suspend --nolockfs", mapper)
        holder = guest.start(f"exec /tmp/callers {data}/a invoice")
        guest.wait_in_syscall(holder, "write")
        waiter = guest.start_workload("name waiter", f"open {data}/a", "write")
        guest.wait_in_syscall(waiter, "pwrite")
        storage.dmsetup("resume", mapper)
        waiter.wait()

        storage.dmsetup("suspend --nolockfs", mapper)
        guest.defer(f"dmsetup resume --noudevsync $(cat {mapper.sysfs}/dm/name)")
        hung = guest.start(f"exec /tmp/callers {data}/a order")
        guest.wait_in_syscall(hung, "write")
        guest.run("sleep 0.1")
    storage.dmsetup("resume", mapper)
    hung.wait()

    calls = trace.calls()
    order, invoice, again, threaded, jitted, _, pending = where(calls, comm="callers", call="write")
    assert up_to_main(order["stack"]) == up_to_main(again["stack"]) == ORDER
    assert order["stack"][-1] == "_start"
    assert up_to_main(invoice["stack"]) == ["write", "store", "save_invoice", "main"]
    assert threaded["stack"][:4] == ["write", "store", "in_thread", "start_thread"]
    through_jit = ["from_jit", "Lshop/Cart:::save", "compile_and_run", "main"]
    assert up_to_main(jitted["stack"])[2:] == through_jit
    (contained,) = where(calls, comm="contained", call="write")
    assert contained["stack"] == jitted["stack"]
    (fault,) = where(calls, comm="callers", api="fault")
    assert up_to_main(fault["stack"]) == ["touch_mapping", "main"]
    assert pending["completion"] == "pending" and pending["stack"] == order["stack"]
    (quick,) = where(calls, comm="quick", call="pread")
    assert not quick["stack"]

    (locked_out,) = where(calls, comm="waiter", call="pwrite")
    assert locked_out["culprit"]["pid"] == holder.pid
    assert locked_out["culprit_stack"] == invoice["stack"]
    samples = [event["args"] for event in where(trace.events(), event="user_stack", pid=holder.pid)]
    assert where(samples, cause="io")[0]["frames"].split(";") == invoice["stack"]
