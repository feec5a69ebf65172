"""Timing that holds on a busy machine, and the memory of one job."""

import multiprocessing
import re
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def median_seconds(sides, *, rounds, before_each=None):
    """Time the sides in turn, so that whatever else runs slows them alike."""
    times = {name: [] for name in sides}
    for _ in range(rounds):
        for name, side in sides.items():
            if before_each is not None:
                before_each(name)
            times[name].append(seconds(side))
    return {name: statistics.median(each) for name, each in times.items()}


def in_a_new_process(work, *arguments):
    """Return the result of `work`, and the peak memory in MB of the process that ran it. Needs Linux."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak_memory, work, *arguments).result()


def _with_peak_memory(work, *arguments):
    result = work(*arguments)
    # ru_maxrss would include the parent's peak.
    kilobytes = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return result, int(kilobytes) * 1024 / 1e6
