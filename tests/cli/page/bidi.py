"""Starts Chromium or Firefox, off the network, and speaks WebDriver BiDi to it."""

import http.client
import itertools
import json
import os
import re
import shutil
import socket
import subprocess
import time

import websocket

PATIENCE_S = 60

CHROMIUM_FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --hide-scrollbars
--disable-background-networking --disable-component-update --disable-sync --disable-breakpad
--disable-domain-reliability --no-pings --disable-dev-shm-usage --no-proxy-server""".split() + [
    "--host-resolver-rules=MAP * ~NOTFOUND"
]

# Remote control turns off updates, telemetry and the like by itself; these make sure of it.
FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,",
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "toolkit.telemetry.enabled": False,
    "app.normandy.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.update.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "ui.useOverlayScrollbars": 1,
}


class Session:
    """A browser whose files are in `folder`, on a system with a dark or a light theme."""

    def __init__(self, name, folder, dark):
        self._ids = itertools.count(1)
        self._folder = folder
        self._process = self._socket = None
        self.events = []
        try:
            {"chromium": self._start_chromium, "firefox": self._start_firefox}[name](dark)
        except BaseException:
            self._stop()
            raise

    def _launch(self, command, announcement):
        """Returns the port that the program says it listens on."""
        log = self._folder / "browser.log"
        environment = os.environ | {"HOME": str(self._folder), "MOZ_CRASHREPORTER_DISABLE": "1"}
        with log.open("w") as out:
            self._process = subprocess.Popen(
                command, stdout=out, stderr=out, env=environment, start_new_session=True
            )
        deadline = time.monotonic() + PATIENCE_S
        while not (found := re.search(announcement, log.read_text())):
            assert self._process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)
        return int(found[1])

    def _connect(self, port, path):
        # With a socket of its own, the library does not look for a proxy.
        direct = socket.create_connection(("127.0.0.1", port), PATIENCE_S)
        direct.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket = websocket.create_connection(
            f"ws://127.0.0.1:{port}{path}",
            socket=direct,
            suppress_origin=True,
            skip_utf8_validation=True,
        )

    def _start_chromium(self, dark):
        flags = CHROMIUM_FLAGS + ["--no-sandbox"] * (os.geteuid() == 0)
        flags += [f"--blink-settings=preferredColorScheme={int(not dark)}"]
        flags += [f"--user-data-dir={self._folder}/profile", "--remote-debugging-pipe"]
        options = {"binary": shutil.which("chromium"), "args": flags}
        wanted = {"alwaysMatch": {"webSocketUrl": True, "goog:chromeOptions": options}}
        port = self._launch(["chromedriver", "--port=0"], r"successfully on port (\d+)\.")
        driver = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE_S)
        driver.request("POST", "/session", json.dumps({"capabilities": wanted}))
        answer = json.load(driver.getresponse())["value"]
        driver.close()
        assert "sessionId" in answer, answer
        self._connect(port, f"/session/{answer['sessionId']}")

    def _start_firefox(self, dark):
        preferences = FIREFOX_PREFERENCES | {"ui.systemUsesDarkTheme": int(dark)}
        lines = [f"user_pref({json.dumps(pair)[1:-1]});\n" for pair in preferences.items()]
        (self._folder / "user.js").write_text("".join(lines))
        command = ["firefox-esr", "--headless", "--no-remote", "--profile", self._folder]
        port = self._launch([*command, "--remote-debugging-port=0"], r"ws://127.0.0.1:(\d+)\s")
        self._connect(port, "/session")
        self.send("session.new", capabilities={})

    @property
    def pid(self):
        """Leads the session that all its processes are in."""
        return self._process.pid

    def send(self, method, **parameters):
        number = next(self._ids)
        self._socket.send(json.dumps({"id": number, "method": method, "params": parameters}))
        while (message := json.loads(self._socket.recv())).get("id") != number:
            self.events.append(message)
        assert message["type"] == "success", f"{method}: {message.get('message')}"
        return message["result"]

    def _stop(self):
        if self._process:
            os.killpg(self._process.pid, 9)
            self._process.wait()

    def close(self):
        self._socket.shutdown()
        self._stop()
