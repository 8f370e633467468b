"""Devices, filesystems and cgroups in a guest. Each is removed after the test."""

import itertools
from dataclasses import dataclass, fields

from .guest import Guest
from .workload import MIB, SECTOR

SCSI_DEBUG = "/sys/bus/pseudo/drivers/scsi_debug"
NULL_BLK = "/sys/kernel/config/nullb"
NVME_TARGET = "/sys/kernel/config/nvmet"
NVME_TARGET_REMOVAL = f"""
    for name in $(grep -lx self /sys/class/nvme/*/subsysnqn); do
        echo 1 >"${{name%/*}}/delete_controller"
    done
    cd {NVME_TARGET}
    rm ports/*/subsystems/self
    rmdir ports/* subsystems/self/namespaces/1 subsystems/self
"""

MKFS = {
    "ext4": "mkfs.ext4 -qF -b 4096 -E nodiscard,lazy_journal_init",
    "xfs": "mkfs.xfs -qfK",
    "btrfs": "mkfs.btrfs -qfK -m single",
}
# Background work at a time of the filesystem's choosing would disturb exact counts.
QUIET_MOUNT = {
    "ext4": "noatime,commit=600,noinit_itable,no_prefetch_block_bitmaps",
    "xfs": "noatime",
    "btrfs": "noatime,commit=300",
}
FILESYSTEMS = list(MKFS)


@dataclass(frozen=True)
class Device:
    """Formats as its path."""

    name: str

    def __str__(self) -> str:
        return f"/dev/{self.name}"

    @property
    def sysfs(self) -> str:
        return f"/sys/class/block/{self.name}"


@dataclass(frozen=True)
class Stat:
    """The columns of a device's `stat` file."""

    reads: int
    read_merges: int
    read_sectors: int
    read_ms: int
    writes: int
    write_merges: int
    write_sectors: int
    write_ms: int
    in_flight: int
    busy_ms: int
    queue_ms: int
    discards: int
    discard_merges: int
    discard_sectors: int
    discard_ms: int
    flushes: int
    flush_ms: int

    def __sub__(self, earlier: "Stat") -> "Stat":
        names = [field.name for field in fields(self)]
        return Stat(*(getattr(self, name) - getattr(earlier, name) for name in names))


class Storage:
    def __init__(self, guest: Guest) -> None:
        self._guest = guest
        self._serial = itertools.count()

    def null_blk(self, size_mb: int = 512, **attributes: int) -> Device:
        """The cheapest disk. It keeps data only with `memory_backed=1`."""
        device = Device(f"nullb{next(self._serial)}")
        settings = {"size": size_mb, **attributes, "power": 1}
        self._guest.run(
            f"""
            [ -d {NULL_BLK} ] || {{
                modprobe null_blk nr_devices=0
                mount -t configfs configfs /sys/kernel/config
            }}
            mkdir {NULL_BLK}/{device.name}
            cd {NULL_BLK}/{device.name}
            """
            + "\n".join(f"echo {value} >{key}" for key, value in settings.items())
        )
        self._guest.defer(f"rmdir {NULL_BLK}/{device.name}")
        return device

    def ram_disk(self, size_mb: int = 512, **attributes: int) -> Device:
        return self.null_blk(size_mb, memory_backed=1, **attributes)

    def slow_disk(self, delay_ms: float, **attributes: int) -> Device:
        """A null_blk disk that takes a fixed time over every request."""
        delay_ns = int(delay_ms * 1e6)
        return self.null_blk(irqmode=2, completion_nsec=delay_ns, **attributes)

    def scsi_debug(self, size_mb: int = 64, **parameters: int) -> Device:
        """A SCSI disk with a write cache, one per test. See `tune_scsi`."""
        self._guest.require_module("scsi_debug")
        settings = {"dev_size_mb": size_mb, "delay": 0, **parameters}
        name = self._guest.run(
            f"""
            [ -d /sys/module/sd_mod ] || modprobe sd_mod
            modprobe scsi_debug {" ".join(f"{k}={v}" for k, v in settings.items())}
            until cd {SCSI_DEBUG}/adapter0/host*/target*/*/block/*; do sleep 0.02; done
            # Opening the disk waits for its partition scan.
            until true <"/dev/${{PWD##*/}}"; do sleep 0.02; done
            echo "${{PWD##*/}}"
            """
        )
        self._guest.defer("rmmod scsi_debug")
        return Device(name.strip())

    def virtio_scsi(self) -> Device:
        """QEMU's SCSI disk, which every kernel can drive. It keeps no data."""
        name = self._guest.run(
            """
            modprobe --all sd_mod virtio_scsi
            cd /sys/bus/virtio/drivers/virtio_scsi
            until cd ./*/host*/target*/*/block/*; do sleep 0.02; done
            until true <"/dev/${PWD##*/}"; do sleep 0.02; done
            echo "${PWD##*/}"
            """
        )
        self._guest.defer("rmmod virtio_scsi")
        return Device(name.strip())

    def tune_scsi(self, **parameters: int) -> None:
        """`delay` is in 4 ms jiffies per command, and in 50 ms per cache flush."""
        for key, value in parameters.items():
            # The driver refuses while a command is in flight.
            self._guest.run(f"until echo {value} >{SCSI_DEBUG}/{key}; do sleep 0.05; done", 20)
        if "delay" in parameters:
            self._guest.defer(f"echo 0 >{SCSI_DEBUG}/delay || true")

    def nvme(self) -> Device:
        """The namespace of QEMU's NVMe controller, with what earlier tests left on it."""
        self.nvme_multipath()
        return Device("nvme0n1")

    def nvme_multipath(self) -> tuple[Device, list[Device]]:
        """A namespace that keeps no data, and its hidden disks on two of QEMU's controllers."""
        names = self._guest.run(
            """
            [ -d /sys/module/nvme ] || {
                # Left to itself, the driver numbers its controllers as they happen to answer.
                cd /sys/bus/pci
                echo 0 >drivers_autoprobe
                modprobe nvme
                for class in $(grep -l 0x010802 devices/*/class); do
                    basename "${class%/class}" >drivers/nvme/bind
                done
                echo 1 >drivers_autoprobe
            }
            cd /sys/class/block
            until set -- nvme[12]n1 nvme[12]c[12]n1 && [ $# = 3 ] &&
                true </dev/nvme0n1 && true <"/dev/$1"; do sleep 0.02; done
            echo "$@"
            """,
            30,
        )
        head, *paths = map(Device, names.split())
        return head, paths

    def nvme_over_tcp(self, disk: Device) -> tuple[Device, list[Device]]:
        """The guest serves `disk` to itself on ports 1 and 2, each with its own state."""
        names = self._guest.run(
            f"""
            modprobe -a nvmet-tcp nvme-tcp
            cd {NVME_TARGET}
            mkdir subsystems/self subsystems/self/namespaces/1
            echo 1 >subsystems/self/attr_allow_any_host
            echo -n {disk} >subsystems/self/namespaces/1/device_path
            echo 1 >subsystems/self/namespaces/1/enable
            for port in 1 2; do
                mkdir ports/$port
                echo tcp >ports/$port/addr_trtype
                echo ipv4 >ports/$port/addr_adrfam
                echo 127.0.0.1 >ports/$port/addr_traddr
                echo 442$port >ports/$port/addr_trsvcid
                ln -s {NVME_TARGET}/subsystems/self ports/$port/subsystems/
                echo transport=tcp,traddr=127.0.0.1,trsvcid=442$port,nqn=self >/dev/nvme-fabrics
            done
            cd "$(dirname "$(grep -lx self /sys/class/nvme-subsystem/*/subsysnqn)")"
            until set -- nvme*n1 nvme*/nvme*c*n1 && [ $# = 3 ] && true <"/dev/$1"; do
                sleep 0.02
            done
            echo "$1" "${{2#*/}}" "${{3#*/}}"
            """,
            30,
        )
        self._guest.defer(NVME_TARGET_REMOVAL)
        head, *paths = map(Device, names.split())
        return head, paths

    def nvme_loop(self, size_mb: int = 512) -> Device:
        """The guest's own NVMe target, over tmpfs. Unlike QEMU's, it never waits for the host."""
        self._guest.require_module("nvme-loop")
        name = self._guest.run(
            f"""
            modprobe nvme-core multipath=N
            modprobe nvme-loop
            [ -d {NVME_TARGET} ] || mount -t configfs configfs /sys/kernel/config
            truncate -s {size_mb}M /dev/shm/nvme.img
            cd {NVME_TARGET}
            mkdir ports/1 subsystems/self subsystems/self/namespaces/1
            echo 1 >subsystems/self/attr_allow_any_host
            echo -n /dev/shm/nvme.img >subsystems/self/namespaces/1/device_path
            echo 1 >subsystems/self/namespaces/1/buffered_io
            echo 1 >subsystems/self/namespaces/1/enable
            echo loop >ports/1/addr_trtype
            ln -s {NVME_TARGET}/subsystems/self ports/1/subsystems/
            echo transport=loop,nqn=self >/dev/nvme-fabrics
            cd "$(dirname "$(grep -lx self /sys/class/nvme/*/subsysnqn)")"
            until set -- nvme*n1 && true <"/dev/$1"; do sleep 0.02; done
            echo "$1"
            """,
            30,
        )
        self._guest.defer(f"{NVME_TARGET_REMOVAL}\nrm /dev/shm/nvme.img")
        return Device(name.strip())

    def loop(self, size_mb: int = 512, folder: str = "/dev/shm", direct: bool = False) -> Device:
        """Has a write cache and no FUA."""
        file = f"{folder}/loop-{next(self._serial)}.img"
        path = self._guest.run(
            f"""
            [ -d /sys/module/loop ] || modprobe loop
            truncate -s {size_mb}M {file}
            losetup --find --show --direct-io={"on" if direct else "off"} {file}
            """
        ).strip()
        self._guest.defer(f"losetup -d {path}; rm {file}")
        return Device(path.removeprefix("/dev/"))

    def zram(self, size_mb: int = 64) -> Device:
        """A disk that takes bios and has no requests."""
        self._guest.run(f"modprobe zram; echo {size_mb}M >/sys/block/zram0/disksize")
        self._guest.defer("rmmod zram")
        return Device("zram0")

    def partitions(self, disk: Device, *extents_mb: tuple[int, int]) -> list[Device]:
        """A partition for each (start, size), known to the kernel but not on the disk."""
        prefix = disk.name + ("p" if disk.name[-1].isdigit() else "")
        for number, (start, size) in enumerate(extents_mb, 1):
            extent = f"{start * MIB // SECTOR} {size * MIB // SECTOR}"
            self._guest.run(f"addpart {disk} {number} {extent}")
            self._guest.defer(f"delpart {disk} {number}")
        return [Device(f"{prefix}{n + 1}") for n in range(len(extents_mb))]

    def dm(self, target: str, size_mb: int = 400) -> Device:
        """`target` is a table line without its extent, such as f"linear {disk} 0"."""
        label = f"test{next(self._serial)}"
        minor = self._guest.run(
            f"""
            [ -d /sys/module/dm_mod ] || modprobe dm_mod
            dmsetup create {label} --table '0 {size_mb * MIB // SECTOR} {target}'
            dmsetup info --columns --noheadings -o minor {label}
            """
        )
        self._guest.defer(f"dmsetup remove --retry {label}")
        return Device(f"dm-{minor.strip()}")

    def dm_crypt(self, lower: Device, size_mb: int = 400) -> Device:
        """Hands its writes to threads of its own."""
        key = bytes(range(32)).hex()
        return self.dm(f"crypt aes-xts-plain64 {key} 0 {lower} 0", size_mb)

    def dmsetup(self, verb: str, device: Device) -> None:
        self._guest.run(f"read -r name <{device.sysfs}/dm/name; dmsetup {verb} $name")

    def md(self, level: int, members: list[Device]) -> Device:
        """An array with 64 KiB chunks and no superblock to update."""
        device = Device(f"md{next(self._serial)}")
        chunk = "" if level == 1 else "--chunk=64"
        # mdadm cannot build RAID 5 without superblocks.
        mode = "--create --run --metadata=1.0" if level == 5 else "--build"
        self._guest.run(
            f"""
            [ -d /sys/module/raid{"456" if level == 5 else level} ] || modprobe raid{level}
            mdadm {mode} {device} --level={level} {chunk} --assume-clean \
                --raid-devices={len(members)} {" ".join(map(str, members))}
            # The first open scans for partitions.
            true <{device}
            """
        )
        self._guest.defer(f"mdadm --stop {device}")
        return device

    def filesystem(self, kind: str, device: Device, options: str = "") -> str:
        """Makes and mounts ext4, xfs or btrfs, and returns the mount point."""
        folder = f"/mnt/{kind}-{next(self._serial)}"
        self._guest.run(
            f"""
            {MKFS[kind]} {device}
            mkdir -p {folder}
            mount -t {kind} -o {QUIET_MOUNT[kind]},{options} {device} {folder}
            """
        )
        self._guest.defer(f"umount {folder}")
        return folder

    def cgroup(self, name: str) -> str:
        """A cgroup with the io and memory controllers; returns its folder."""
        folder = f"/sys/fs/cgroup/{name}"
        self._guest.run(f"echo +io +memory >/sys/fs/cgroup/cgroup.subtree_control; mkdir {folder}")
        self._guest.defer(f"rmdir {folder}")
        return folder

    def tune_queue(self, device: Device, **settings: object) -> None:
        self._guest.run(
            "\n".join(
                f"echo '{value}' >{device.sysfs}/queue/{key}" for key, value in settings.items()
            )
        )

    def number(self, device: Device) -> str:
        """major:minor"""
        return self._guest.read(f"{device.sysfs}/dev")

    def wait_for_writes(self, device: Device, size: int) -> None:
        """Returns once the device has written that many more bytes."""
        wanted = self.stat(device).write_sectors + size // SECTOR
        self._guest.run(
            f"until read -r _ _ _ _ _ _ n _ <{device.sysfs}/stat; [ $n -ge {wanted} ]; do "
            "sleep 0.1; done"
        )

    def stat(self, device: Device) -> Stat:
        return Stat(*map(int, self._guest.read(f"{device.sysfs}/stat").split()))
