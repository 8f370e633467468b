import privileges
import pytest
from story import S, Story, shop_story
from terminal import Terminal


@pytest.fixture(scope="session", autouse=True)
def unprivileged():
    privileges.withhold_from_children()
    if privileges.children_may_trace():
        pytest.exit("cannot give up the capabilities to trace; run as an ordinary user", 1)


@pytest.fixture
def story():
    return Story()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "trace.data"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return shop_story().write(tmp_path_factory.mktemp("shop") / "shop.data", end=5 * S)


@pytest.fixture
def terminal(tmp_path):
    terminal = Terminal(tmp_path)
    yield terminal
    terminal.tmux("kill-server")
