"""Downloads Debian's kernels and unpacks them for guests, without installing them."""

import lzma
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .paths import CACHE

METAPACKAGES = {"6.1": "linux-image-amd64", "6.12": "linux-image-6.12-amd64"}

# The other modules are most of the package and have nothing to do with storage.
MODULE_FOLDERS = (
    "arch block crypto fs lib mm net/9p drivers/block drivers/cdrom drivers/char "
    "drivers/dax drivers/md drivers/nvme drivers/scsi drivers/virtio"
).split()

XZ_MAGIC = b"\xfd7zXZ\x00"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


@dataclass(frozen=True)
class Kernel:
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
        plan = _output(*command, "--show-depends", "--all", *names)
        files = re.findall(r"^insmod (\S+)", plan, re.MULTILINE)
        return [Path(file) for file in dict.fromkeys(files)]


def fetch(series: str) -> Kernel:
    """The cached kernel of a series. Delete its folder to get Debian's newest."""
    folder = CACHE / f"linux-{series}"
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            package = _download(METAPACKAGES[series], Path(scratch))
            _prepare(package, Path(scratch, "ready"))
            Path(scratch, "ready").rename(folder)
    return Kernel(folder)


def _output(*command: str, cwd: Path | None = None) -> str:
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if result.returncode != 0:
        raise RuntimeError(f"{' '.join(command)} failed:\n{result.stderr}")
    return result.stdout


def _download(metapackage: str, scratch: Path) -> Path:
    depends = _output("apt-cache", "depends", metapackage)
    name = re.findall(r"Depends: (linux-image-\S+)", depends)[0]
    print(f"Downloading {name} into {CACHE}", file=sys.stderr)
    _output("apt-get", "download", name, cwd=scratch)
    _output("dpkg", "-x", str(next(scratch.glob("*.deb"))), "package", cwd=scratch)
    return scratch / "package"


def _prepare(package: Path, target: Path) -> None:
    """Decompresses everything once here, as doing it under emulation takes seconds."""
    source = next(package.glob("**/lib/modules/*"))
    modules = target / "lib/modules" / source.name
    shutil.copytree(source, modules, ignore=shutil.ignore_patterns("kernel"))
    for folder in MODULE_FOLDERS:
        for file in (source / "kernel" / folder).glob("**/*.ko*"):
            content = file.read_bytes()
            copy = modules / file.relative_to(source)
            if file.suffix == ".xz":
                content, copy = lzma.decompress(content), copy.with_suffix("")
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
    _output("/sbin/depmod", "-b", str(target), source.name)
    image = next(package.glob("boot/vmlinuz-*")).read_bytes()
    (target / "vmlinux").write_bytes(_extract_elf(image))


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
