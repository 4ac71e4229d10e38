"""NVIDIA GPUs. This can be imported without one, and without the `cuda` extra."""

from pyops._runtime._errors import OutOfMemoryError
from pyops.cuda._devices import (
    current_device,
    device,
    device_count,
    get_device_capability,
    get_device_name,
    is_available,
    manual_seed,
    manual_seed_all,
    set_device,
    synchronize,
)
from pyops.cuda._driver import empty_cache
from pyops.cuda._kernel import Kernel
from pyops.cuda._memory import (
    max_memory_allocated,
    max_memory_reserved,
    mem_get_info,
    memory_allocated,
    memory_reserved,
    reset_peak_memory_stats,
)
from pyops.cuda._streams import Event

__all__ = [
    "Event",
    "Kernel",
    "OutOfMemoryError",
    "current_device",
    "device",
    "device_count",
    "empty_cache",
    "get_device_capability",
    "get_device_name",
    "is_available",
    "manual_seed",
    "manual_seed_all",
    "max_memory_allocated",
    "max_memory_reserved",
    "mem_get_info",
    "memory_allocated",
    "memory_reserved",
    "reset_peak_memory_stats",
    "set_device",
    "synchronize",
]
