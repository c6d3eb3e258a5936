"""How much more memory this process can take."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

# By controller, which version 2 leaves unnamed: the limits, the usage, and its part that is cache.
_CGROUP_FILES = {
    "": (("memory.max", "memory.high"), "memory.current", "inactive_file"),
    "memory": (("memory.limit_in_bytes",), "memory.usage_in_bytes", "total_inactive_file"),
}


def free_memory() -> int:
    return min([psutil.virtual_memory().available, *_under_ulimits(), *room_in_cgroups()])


def _under_ulimits() -> Iterator[int]:
    if psutil.LINUX:
        process = psutil.Process()
        used = process.memory_info()
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            limit, _ = process.rlimit(kind)
            if limit != psutil.RLIM_INFINITY:
                yield limit - taken


def room_in_cgroups(
    membership: Path = Path("/proc/self/cgroup"), mount: Path = Path("/sys/fs/cgroup")
) -> Iterator[int]:
    """Yield the room in this process's group and each above it.

    A container sees its own at the top.
    """
    try:
        groups = re.findall(r"(?m)^\d+:([^:]*):/(.*)$", membership.read_text())
    except (OSError, ValueError):
        return
    for controllers, group in groups:
        for controller in _CGROUP_FILES.keys() & controllers.split(","):
            for folder in (Path(group), *Path(group).parents):
                yield from _room(mount / controllers / folder, *_CGROUP_FILES[controller])


def _room(folder: Path, limits: tuple[str, ...], usage: str, cache: str) -> Iterator[int]:
    for name in limits:
        try:
            room = int((folder / name).read_text()) - int((folder / usage).read_text())
        except (OSError, ValueError):  # no such group here, or a limit of "max"
            continue
        with suppress(OSError, ValueError):
            statistics = (folder / "memory.stat").read_text().split()
            room += int(statistics[statistics.index(cache) + 1])
        yield room
