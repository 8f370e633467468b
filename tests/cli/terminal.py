"""`top` on a terminal that tmux provides."""

import os
import re
import shlex
import subprocess
import time

from program import ENVIRONMENT, IOTRAIL


class Terminal:
    """A tmux server of its own, with `top` in its only pane and a shell waiting behind it."""

    def __init__(self, folder):
        self._folder = folder

    def tmux(self, *words):
        command = ["tmux", "-u", "-f", os.devnull, "-S", "socket", *map(str, words)]
        return subprocess.check_output(command, cwd=self._folder, env=ENVIRONMENT, text=True)

    def start(self, *words, prefix="", program=IOTRAIL):
        top = shlex.join(map(str, [program, "top", *words]))
        script = f"""
            ulimit -c 0; trap : INT QUIT; before=$(stty -g); echo the shell was here
            sh -c 'echo $$ >pid; exec "$@"' - env {prefix} {top}
            echo "status $?, modes $([ "$(stty -g)" = "$before" ] && echo kept || echo changed)"
            read -r line"""
        self.tmux("new-session", "-d", "-x", 80, "-y", 24, "sh", "-c", script)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def wait_for(self, pattern):
        """Returns the screen once it matches."""
        deadline = time.monotonic() + 30
        while not re.search(pattern, screen := self.tmux("capture-pane", "-p"), re.S):
            assert time.monotonic() < deadline, f"no {pattern!r} in\n{screen}"
            time.sleep(0.03)
        return screen

    def signal(self, number):
        os.kill(int((self._folder / "pid").read_text()), number)

    def assert_restored(self, status):
        screen = self.wait_for("modes")
        assert "the shell was here" in screen and "DEVICE" not in screen
        assert f"status {status}, modes kept" in screen
        flags = "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}"
        assert self.tmux("display-message", "-p", flags).split() == ["0", "1", "0"]
