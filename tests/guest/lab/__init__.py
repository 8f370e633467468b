"""Runs commands on real Debian kernels in QEMU guests. See docs/contributing.md."""
