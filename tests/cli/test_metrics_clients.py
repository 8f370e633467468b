"""The server and page of `metrics`, and the alert rules, against Prometheus and bad clients."""

import http.client
import json
import random
import re
import socket
import struct
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode

import pytest
from program import BUILD, TREE, run

LOOPBACK = "127.0.0.1"
REQUEST = b"GET /metrics HTTP/1.1\r\nHost: test\r\n\r\n"


@pytest.fixture(scope="module")
def programs():
    folder = subprocess.check_output([TREE / "scripts/lib/unpack-package", "prometheus"], text=True)
    return Path(folder.strip(), "usr/bin")


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def serving(cgroups=1):
    """Yields the port."""
    with running(BUILD / "tests/cli/serve_metrics", str(cgroups), stdout=subprocess.PIPE) as server:
        yield int(re.fullmatch(rf"http://{LOOPBACK}:(\d+)/metrics\n", server.stdout.readline())[1])
        assert server.poll() is None


def fetch(port, path="/metrics", method="GET"):
    connection = http.client.HTTPConnection(LOOPBACK, port, timeout=20)
    connection.request(method, path)
    with connection.getresponse() as response:
        return response.status, response.read()


def connect(port):
    return socket.create_connection((LOOPBACK, port), timeout=20)


def test_promtool_accepts_the_page(programs):
    with serving(3) as port:
        status, page = fetch(port)
    assert status == 200 and b"iotrail_request_duration_seconds_bucket" in page
    subprocess.run([programs / "promtool", "check", "metrics"], input=page, check=True)


def test_alert_rules_fire_when_they_should(programs):
    command = [programs / "promtool", "test", "rules", "alert-cases.yml"]
    subprocess.run(command, cwd=TREE / "tests/cli", check=True)


def test_prometheus_scrapes_it(programs, tmp_path):
    def query(expression):
        with suppress(ConnectionError, ValueError):
            _, answer = fetch(web_port, "/api/v1/query?" + urlencode({"query": expression}))
            return json.loads(answer)["data"]["result"]

    def value(expression):
        (sample,) = query(expression)
        return float(sample["value"][1])

    with socket.create_server((LOOPBACK, 0)) as spare:
        web_port = spare.getsockname()[1]
    with serving() as port:
        job = {"job_name": "iotrail", "static_configs": [{"targets": [f"{LOOPBACK}:{port}"]}]}
        # The rules look back two seconds in place of five minutes.
        rules = (TREE / "packaging/alerts.yml").read_text()
        (tmp_path / "rules.yml").write_text(rules.replace("offset 5m", "offset 2s"))
        intervals = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        settings = {"global": intervals, "scrape_configs": [job], "rule_files": ["rules.yml"]}
        (tmp_path / "settings.yml").write_text(json.dumps(settings))
        options = f"""--config.file=settings.yml --storage.tsdb.path=data --log.level=warn
                      --web.listen-address={LOOPBACK}:{web_port}""".split()
        with running(programs / "prometheus", *options, cwd=tmp_path):
            deadline = time.monotonic() + 90
            while not query("iotrail:stall_seconds:increase5m"):
                assert time.monotonic() < deadline
                time.sleep(0.2)

            durations = "iotrail_request_duration_seconds"
            assert 64e-6 < value(f"histogram_quantile(0.5, {durations}_bucket)") <= 128e-6
            assert 0.131 < value(f"histogram_quantile(0.99, {durations}_bucket)") <= 0.263
            assert value(f"{durations}_sum") == 2.009
            (errors,) = query("iotrail_errors_total")
            assert errors["metric"]["cgroup"] == r'/"odd"\x0a\xff0'
            assert [name for name in re.findall(r"iotrail_\w+", rules) if not query(name)] == []
            assert value('iotrail_stall_seconds_total{reason="device.io", culprit="sda"}') == 2
            for panel in json.loads((TREE / "packaging/dashboard.json").read_text())["panels"]:
                # The totals stand still, so whatever has grown has grown by zero.
                expression = panel["targets"][0]["expr"].replace("> 0", ">= 0")
                assert query(expression.replace("$host", ".+")), panel


def test_only_the_page_is_served():
    with serving() as port:
        assert fetch(port, method="HEAD") == (200, b"")
        assert fetch(port, "/")[0] == 404
        assert fetch(port, method="POST")[0] == 405


def test_malformed_requests_harm_no_one():
    requests = [
        b"",
        b"\r\n\r\n",
        b"GET\r\n\r\n",
        b"GET /metrics HTTP/9.9\r\n\r\n",
        b"GET /" + b"a" * 200_000,
        b"GET /metrics HTTP/1.1\r\n" + b"Header: value\r\n" * 20_000,
        b"GET /metrics HTTP/1.1\r\nContent-Length: -1\r\n\r\n",
        b"GET /metrics HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n",
        random.Random(1).randbytes(5000),
    ]
    with serving() as port:
        expected = fetch(port)
        for request in requests:
            with connect(port) as client, suppress(ConnectionError):
                client.sendall(request)
            assert fetch(port) == expected


def test_clients_that_stall_or_vanish_hold_up_no_one():
    with serving(2000) as port, ExitStack() as clients:
        expected = fetch(port)
        assert len(expected[1]) > 10_000_000, "it must not fit in the socket's buffers"

        deaf = clients.enter_context(connect(port))
        deaf.sendall(REQUEST)
        with connect(port) as vanishing:
            vanishing.sendall(REQUEST)
            vanishing.recv(1)
            vanishing.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        assert fetch(port) == expected

        # More than the server takes at once.
        mute = [clients.enter_context(connect(port)) for _ in range(100)]
        for client in mute[-10:]:
            client.sendall(REQUEST[:20])
        assert fetch(port) == expected
        assert mute[0].recv(1) == b""


@pytest.mark.parametrize(
    "words, complaint",
    [
        ("--listen 99999", "not a port"),
        ("--listen disk-7:9747", "numeric address"),
        ("--listen 0 --print", "not both"),
        ("--max-series 100000", "at most"),
    ],
)
def test_bad_usage(words, complaint):
    result = run("metrics", "-d", "no-such-device", *words.split())
    assert result.returncode == 2 and complaint in result.stderr
