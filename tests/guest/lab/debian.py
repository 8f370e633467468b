"""Fetches packages of any Debian suite and architecture, leaving this machine's apt alone."""

import subprocess
from pathlib import Path

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def output_of(*command: str, cwd: Path | None = None) -> str:
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if result.returncode != 0:
        raise RuntimeError(f"{' '.join(command)} failed:\n{result.stdout[-4000:]}{result.stderr}")
    return result.stdout


def _mirror_of(suite: str) -> str:
    """The one that this machine uses. Security updates have an archive of their own."""
    wanted = ["--no-release-info", "--format", "$(RELEASE) $(REPO_URI)"]
    sources = [line.split() for line in output_of("apt-get", "indextargets", *wanted).splitlines()]
    family = "-security" if suite.endswith("-security") else "-updates"
    for release, address in sources:
        if release.endswith(family):
            return address
    raise RuntimeError(f"cannot find a mirror for {suite}: apt has no source named *{family}")


class Archive:
    """A suite's packages, through an apt state of its own in `folder`."""

    def __init__(self, folder: Path, suite: str, architecture: str) -> None:
        self._downloads = folder / "archives"
        for part in ("lists/partial", "archives/partial"):
            (folder / part).mkdir(parents=True)
        sources = folder / "sources.list"
        sources.write_text(f"deb [signed-by={KEYRING}] {_mirror_of(suite)} {suite} main\n")
        settings = {
            "Dir::State": folder,
            "Dir::State::status": "/dev/null",
            "Dir::Cache": folder,
            "Dir::Cache::pkgcache": "pkgcache.bin",
            "Dir::Etc::SourceList": sources,
            "Dir::Etc::SourceParts": "/dev/null",
            "APT::Architecture": architecture,
            "APT::Architectures": architecture,
            "APT::Install-Recommends": "false",
            "Acquire::Languages": "none",
            "Acquire::Retries": 3,
        }
        self._options = [f"-o{key}={value}" for key, value in settings.items()]
        self._apt("apt-get", "update", "--error-on=any")

    def names(self, prefix: str) -> list[str]:
        return self._apt("apt-cache", "pkgnames", prefix).split()

    def unpack(self, names: list[str], target: Path, with_dependencies: bool = False) -> None:
        verb = ["install", "--download-only", "--yes"] if with_dependencies else ["download"]
        self._apt("apt-get", *verb, *names)
        for package in self._downloads.glob("*.deb"):
            output_of("dpkg", "-x", str(package), str(target))
            package.unlink()

    def _apt(self, program: str, *words: str) -> str:
        return output_of(program, *self._options, *words, cwd=self._downloads)
