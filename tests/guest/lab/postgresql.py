"""The host's PostgreSQL, for a guest to run."""

import os
import subprocess
import tempfile
from pathlib import Path

AS_NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups"
SETTINGS = """
listen_addresses = ''
shared_buffers = 32MB
autovacuum = off
jit = off
"""


def programs() -> Path:
    return max(Path("/usr/lib/postgresql").glob("*/bin/pgbench")).parent


def make_cluster(archive: Path) -> None:
    """pgbench's tables as a tar file. Under emulation, making them would take minutes."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        script = f"""
            {programs()}/initdb -D db -U bench --no-sync --no-locale --wal-segsize=8
            echo "{SETTINGS}" >>db/postgresql.conf
            {programs()}/pg_ctl -D db -l log -o "-k $PWD -c fsync=off" start
            trap "{programs()}/pg_ctl -D db stop" EXIT
            {programs()}/pgbench -h $PWD -U bench -i postgres
        """
        user = AS_NOBODY.split() if os.getuid() == 0 else []
        subprocess.run([*user, "sh", "-ec", script], cwd=folder, check=True, capture_output=True)
        templates = ["--exclude=db/base/1", "--exclude=db/base/4"]
        subprocess.run(["tar", "-cf", archive, *templates, "db"], cwd=folder, check=True)
