"""Fixtures for tests that need a real kernel. Each kernel boots once for all of them."""

import shutil
from contextlib import ExitStack

import pytest
from lab import kernels, paths
from lab.guest import Guest
from lab.machine import Machine
from lab.storage import Storage
from lab.tracer import Tracer

pytest.register_assert_rewrite("checks")


def pytest_addoption(parser):
    parser.addoption(
        "--kernel",
        action="append",
        choices=list(kernels.KERNELS),
        help="guest kernel; may be repeated (default: all)",
    )
    parser.addoption(
        "--thorough",
        action="store_true",
        help="also run the long tests, and those marked any_kernel on every kernel",
    )
    parser.addoption("--cpus", type=int, default=2, help="guest CPUs, at least 2")


def pytest_configure(config):
    config.addinivalue_line("markers", "any_kernel: its probes are tested on both elsewhere")
    config.addinivalue_line("markers", "long: takes minutes, and runs only with --thorough")


def chosen_kernels(config):
    return config.getoption("kernel", None) or ["6.1", "6.12"]


def pytest_generate_tests(metafunc):
    if "machine" in metafunc.fixturenames:
        chosen = chosen_kernels(metafunc.config)
        metafunc.parametrize("machine", chosen, indirect=True, scope="session")


def is_routine(item, kernel):
    if item.get_closest_marker("any_kernel") and item.callspec.params["machine"] != kernel:
        return False
    return not item.get_closest_marker("long")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("thorough", False):
        items[:] = [item for item in items if is_routine(item, chosen_kernels(config)[-1])]


@pytest.fixture(scope="session")
def machine(request):
    if not paths.WORKLOAD.exists():
        pytest.exit(f"{paths.WORKLOAD} is missing: run `meson compile -C build`", 2)
    out = paths.BUILD / "guest-tests" / request.param
    shutil.rmtree(out, ignore_errors=True)
    machine = Machine(request.param, out, request.config.getoption("cpus", 2))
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
