"""Builds the archive that a guest boots from."""

import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from .kernels import Unpacked
from .paths import TREE

BOOT_MODULES = ["virtio_pci", "virtio_console", "9pnet_virtio", "9p"]


def build(
    archive: Path, kernel: Unpacked, user_space: Path, programs: list[Path], out: Path
) -> None:
    """The programs' copies run from memory, and survive a rebuild on the host."""
    modules = kernel.module_files(BOOT_MODULES)
    scripts = [Path(__file__).with_name(name) for name in ("init", "serve")]
    settings = {
        "TREE": str(TREE),
        "KERNEL": str(kernel.folder),
        "USER_SPACE": str(user_space),
        "OUT": str(out),
        "PROGRAMS": " ".join(program.name for program in programs),
        "MODULES": " ".join(module.name for module in modules),
    }
    with tempfile.TemporaryDirectory() as scratch, archive.open("wb") as output:
        root = Path(scratch)
        (root / "bin").mkdir()
        shutil.copy(user_space / "bin/busybox", root / "bin")
        for file in modules + programs + scripts:
            shutil.copy(file, root)
        (root / "settings").write_text(
            "".join(f"{key}={shlex.quote(value)}\n" for key, value in settings.items())
        )
        names = "\n".join(str(path.relative_to(root)) for path in root.rglob("*"))
        subprocess.run(
            ["cpio", "--create", "--format=newc", "--owner=0:0", "--quiet"],
            input=names.encode(),
            stdout=output,
            cwd=root,
            check=True,
        )
