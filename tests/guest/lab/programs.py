"""What a guest runs: iotrail, the workload and, on another architecture, all the rest."""

import shutil
from pathlib import Path

from . import cache
from .debian import Archive, output_of
from .paths import IOTRAIL, TREE, WORKLOAD

# The guest's part of the group "guest" in scripts/install-deps, and what that takes for granted.
FOREIGN_PACKAGES = """
    base-passwd bash bpftool coreutils dash diffutils findutils grep libc-bin mawk ncurses-base
    perl-base procps sed busybox-static kmod util-linux mount blktrace fio sg3-utils sqlite3 dmsetup
    mdadm e2fsprogs xfsprogs btrfs-progs tmux
""".split()


def is_foreign(architecture: str) -> bool:
    return architecture != "amd64"


def built(architecture: str, static: bool) -> list[Path]:
    """The static ones are brought up to date here."""
    if not static and not is_foreign(architecture):
        return [program for program in (IOTRAIL, WORKLOAD) if program.exists()]
    folder = TREE / f"build-static-{architecture}"
    output_of("nice", str(TREE / "scripts/build-static"), architecture)
    return [folder / "iotrail", folder / "tests/workload/workload"]


def root(architecture: str) -> Path:
    """The folder that holds the guest's /bin, /etc and /usr."""
    if not is_foreign(architecture):
        return Path("/")

    def make(scratch: Path, target: Path) -> None:
        archive = Archive(scratch / "apt", "bookworm", architecture)
        archive.unpack(FOREIGN_PACKAGES, target, with_dependencies=True)
        # What the packages' own scripts would have done
        for name in ("passwd", "group"):
            shutil.copy(target / f"usr/share/base-passwd/{name}.master", target / "etc" / name)
        (target / "usr/bin/awk").symlink_to("mawk")
        (target / "etc/mtab").symlink_to("/proc/mounts")

    return cache.folder(f"debian-{architecture}", FOREIGN_PACKAGES, make)
