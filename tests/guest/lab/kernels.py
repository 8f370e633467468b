"""The kernels that iotrail is tested on. They are Debian's, unpacked and never installed."""

import lzma
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from . import cache
from .debian import Archive, output_of


class Coverage(Enum):
    """What a kernel gets by default."""

    ALL = "all but the long tests"
    CONFORMANCE = "the conformance set"
    REFUSAL = "refuses to trace, reads traces"


@dataclass(frozen=True)
class Kernel:
    name: str
    suite: str
    flavour: str
    coverage: Coverage
    boot_options: str = ""

    @property
    def series(self) -> str:
        return self.name.split("-")[0]

    @property
    def preempts_probes(self) -> bool:
        return int(self.name.split(".")[0]) >= 7

    @property
    def probes_functions(self) -> bool:
        return self.name != "6.1-arm64"

    @property
    def architecture(self) -> str:
        return self.flavour.split("-")[-1]


# Each is the suite's latest release of the series that its name starts with.
KERNELS = {
    kernel.name: kernel
    for kernel in (
        Kernel("5.10", "bullseye", "amd64", Coverage.REFUSAL),
        Kernel("6.1", "bookworm-security", "amd64", Coverage.CONFORMANCE),
        Kernel("6.12", "bookworm-security", "amd64", Coverage.ALL),
        Kernel("7.3", "trixie-backports", "amd64", Coverage.CONFORMANCE, "preempt=full"),
        Kernel("7.3-rt", "trixie-backports", "rt-amd64", Coverage.CONFORMANCE),
        Kernel("6.1-arm64", "bookworm-security", "arm64", Coverage.CONFORMANCE),
    )
}

# The other modules are most of the package and have nothing to do with storage.
MODULE_FOLDERS = """
    arch block crypto fs lib mm net/9p net/core net/dns_resolver net/handshake net/sunrpc net/tls
    net/sched/sch_netem* drivers/block drivers/cdrom drivers/char drivers/dax drivers/md
    drivers/nvme drivers/scsi/*.ko* drivers/scsi/device_handler drivers/virtio
""".split()

XZ_MAGIC = b"\xfd7zXZ\x00"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


@dataclass(frozen=True)
class Unpacked:
    folder: Path

    @property
    def image(self) -> Path:
        return self.folder / "vmlinux"

    @property
    def release(self) -> str:
        return next((self.folder / "lib/modules").iterdir()).name

    def module_files(self, names: list[str]) -> list[Path]:
        """The named modules and their dependencies, in loading order."""
        command = ["/sbin/modprobe", "-d", str(self.folder), "-S", self.release]
        plan = output_of(*command, "--show-depends", "--all", *names)
        files = re.findall(r"^insmod (\S+)", plan, re.MULTILINE)
        return [Path(file) for file in dict.fromkeys(files)]


def fetch(kernel: Kernel) -> Unpacked:
    """Downloads it once. Delete its folder in the cache to get Debian's latest."""

    def make(scratch: Path, target: Path) -> None:
        archive = Archive(scratch / "apt", kernel.suite, kernel.architecture)
        archive.unpack(_packages(archive, kernel), scratch / "package")
        _prepare(scratch / "package", target)

    recipe = [kernel.suite, kernel.flavour, *MODULE_FOLDERS]
    return Unpacked(cache.folder(f"linux-{kernel.name}", recipe, make))


def _packages(archive: Archive, kernel: Kernel) -> list[str]:
    names = archive.names("linux-")
    pattern = rf"linux-image-({re.escape(kernel.series)}\b[\d.+deb-]+-{kernel.flavour})"
    releases = [match[1] for name in names if (match := re.fullmatch(pattern, name))]
    if not releases:
        raise RuntimeError(f"{kernel.suite} no longer has Linux {kernel.name}: update {__file__}")
    latest = max(releases, key=lambda release: [int(n) for n in re.findall(r"\d+", release)])
    # From 6.19 the image's own package is empty.
    parts = [f"linux-{part}-{latest}" for part in ("binary", "modules", "base")]
    return parts if parts[0] in names else [f"linux-image-{latest}"]


def _prepare(package: Path, target: Path) -> None:
    """Decompresses everything once here, as doing it under emulation takes seconds."""
    source = next(package.glob("**/lib/modules/*"))
    modules = target / "lib/modules" / source.name
    modules.mkdir(parents=True)
    for index in source.glob("modules.*"):
        shutil.copy(index, modules)
    places = [place for folder in MODULE_FOLDERS for place in source.glob(f"kernel/{folder}")]
    files = [file for place in places for file in [place, *place.rglob("*")] if file.is_file()]
    with ThreadPoolExecutor() as pool:
        list(pool.map(_move_module, files, [modules / f.relative_to(source) for f in files]))
    output_of("/sbin/depmod", "-b", str(target), source.name)
    image = next(file for file in package.rglob("vmlinuz*") if file.is_file()).read_bytes()
    (target / "vmlinux").write_bytes(_extract_elf(image) if _is_x86(image) else image)


def _move_module(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if file.suffix == ".xz":
        target.with_suffix("").write_bytes(lzma.decompress(file.read_bytes()))
    else:
        file.rename(target)


def _is_x86(image: bytes) -> bool:
    return image[0x202:0x206] == b"HdrS"


def _extract_elf(image: bytes) -> bytes:
    """Follows the x86 boot protocol's header to the compressed kernel."""
    setup_bytes = (image[0x1F1] + 1) * 512
    start = setup_bytes + int.from_bytes(image[0x248:0x24C], "little")
    # The payload ends with its uncompressed size, which is not part of the stream.
    end = start + int.from_bytes(image[0x24C:0x250], "little") - 4
    payload = image[start:end]
    if payload.startswith(XZ_MAGIC):
        return lzma.decompress(payload)
    if payload.startswith(ZSTD_MAGIC):
        return subprocess.check_output(["zstd", "-dc"], input=payload)
    raise RuntimeError("the kernel image is compressed with neither xz nor zstd")
