"""Fixtures for tests that need a real kernel. Each kernel boots once for all of them."""

import shutil
from contextlib import ExitStack
from itertools import groupby

import pytest
from lab import paths
from lab.guest import Guest
from lab.kernels import KERNELS, Coverage
from lab.machine import Machine
from lab.storage import Storage
from lab.tracer import Tracer
from witness import Witness

pytest.register_assert_rewrite("checks")

RERUNS = 2  # of a test that fails on a trace with skipped probes


def pytest_addoption(parser):
    parser.addoption(
        "--kernel",
        action="append",
        choices=list(KERNELS),
        help="run the whole suite on this kernel; may be repeated (default: see lab/kernels.py)",
    )
    parser.addoption(
        "--thorough",
        action="store_true",
        help="run the whole suite on every chosen kernel, with the long tests",
    )
    parser.addoption("--static", action="store_true", help="use the static program with --kernel")
    parser.addoption("--watch", action="store_true", help="mark `watch` on the planted stalls")
    parser.addoption("--cpus", type=int, default=2, help="guest CPUs, at least 2")


def pytest_configure(config):
    config.addinivalue_line("markers", "conformance: runs by default on every kernel that traces")
    config.addinivalue_line("markers", "too_old: is for the kernels that cannot trace")
    config.addinivalue_line("markers", "expects_skips: must pass although probes are skipped")
    config.addinivalue_line("markers", "long: runs only with --thorough")
    if config.getoption("watch", False):
        config.pluginmanager.register(Witness())


def pytest_generate_tests(metafunc):
    if "machine" in metafunc.fixturenames:
        # The whole suite comes first, which leaves time to build the static programs.
        every = sorted(KERNELS, key=lambda name: KERNELS[name].coverage != Coverage.ALL)
        chosen = metafunc.config.getoption("kernel", None) or every
        metafunc.parametrize("machine", chosen, indirect=True, scope="session")


def is_due(item, config):
    if "machine" not in item.fixturenames:
        return True
    coverage = KERNELS[item.callspec.params["machine"]].coverage
    marks = {mark.name for mark in item.iter_markers()}
    if coverage == Coverage.REFUSAL or "too_old" in marks:
        return coverage == Coverage.REFUSAL and "too_old" in marks
    if config.getoption("thorough", False):
        return True
    if coverage == Coverage.CONFORMANCE and not config.getoption("kernel", None):
        return "conformance" in marks
    return "long" not in marks


def kernel_of(item):
    return item.callspec.params["machine"] if "machine" in item.fixturenames else None


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    due = [item for item in items if is_due(item, config)]
    for item in filter(kernel_of, due):
        if KERNELS[kernel_of(item)].preempts_probes and "expects_skips" not in item.keywords:
            item.add_marker(pytest.mark.flaky(reruns=RERUNS))
    # The static program is built meanwhile, and the guest would stand idle until then.
    items[:] = [
        item
        for _, same in groupby(due, kernel_of)
        for item in sorted(same, key=lambda item: "static_program" in item.fixturenames)
    ]


def wants_static(kernel, config):
    if config.getoption("kernel", None):
        return config.getoption("static")
    return kernel.coverage != Coverage.ALL


def hooks_that_excuse(item, call):
    """Exact counts cannot hold where the kernel has skipped a preempted probe, and says so."""
    traced = next((arg for arg in item.funcargs.values() if hasattr(arg, "skipped_hooks")), None)
    # That a fault was not planted is no doing of the probes.
    is_planted = not any(entry.name == "assert_planted" for entry in call.excinfo.traceback)
    return traced.skipped_hooks() if traced and is_planted and call.when == "call" else set()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if not (report.failed and item.get_closest_marker("flaky")):
        return
    hooks = hooks_that_excuse(item, call)
    item.add_marker(pytest.mark.flaky(reruns=RERUNS, condition=bool(hooks)), append=False)
    # A recording that several tests share cannot be made again for one.
    if hooks and "tracer" not in item.fixturenames:
        report.outcome = "skipped"
        reason = f"failed on a trace in which the kernel skipped {', '.join(sorted(hooks))}"
        reason += f": {call.excinfo.exconly(tryshort=True)[:200]}"
        report.longrepr = (str(item.path), item.location[1], reason)


@pytest.fixture(scope="session")
def machine(request):
    if not paths.WORKLOAD.exists():
        pytest.exit(f"{paths.WORKLOAD} is missing: run `meson compile -C build`", 2)
    out = paths.BUILD / "guest-tests" / request.param
    shutil.rmtree(out, ignore_errors=True)
    static = wants_static(KERNELS[request.param], request.config)
    machine = Machine(request.param, out, request.config.getoption("cpus", 2), static=static)
    capture = request.config.pluginmanager.getplugin("capturemanager")
    with ExitStack() as stack:
        # A download, or a wait for another guest, must be seen as it happens.
        with capture.global_and_fixture_disabled():
            stack.enter_context(machine)
        yield machine


@pytest.fixture
def guest(machine):
    with Guest(machine) as guest:
        yield guest


@pytest.fixture
def storage(guest):
    return Storage(guest)


@pytest.fixture
def tracer(guest, request):
    tracer = Tracer(guest, request.node.name)
    yield tracer
    # pytest shows this when the test has failed.
    for trace in tracer.traces:
        print(f"trace: {trace.path}")
