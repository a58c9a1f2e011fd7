"""What a call or a command costs: CPU time, wall time and peak memory."""

import json
import subprocess
import sys
import time
import tracemalloc
from dataclasses import dataclass

from threadpoolctl import threadpool_limits

# A child inherits its parent's peak memory, so a small process starts each command.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
wall, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
unit = 1 if sys.platform == "darwin" else 1024
print([used.ru_utime + used.ru_stime, wall, used.ru_maxrss * unit])
sys.exit(code)
"""


@dataclass(frozen=True, order=True)
class Cost:
    cpu: float  # seconds, summed over threads
    wall: float
    memory: float | None = None  # bytes


def timed(function, *args, **options):
    """A call's result and its cost, with BLAS and OpenMP on one thread."""
    with threadpool_limits(1):
        cpu, wall = time.process_time(), time.perf_counter()
        result = function(*args, **options)
        return result, Cost(time.process_time() - cpu, time.perf_counter() - wall)


def best(trial, patience=1.0, most=5):
    """The cheapest result and cost of a trial, tried until `patience` seconds pass."""
    tries = [trial()]
    while len(tries) < most and sum(cost.cpu for _, cost in tries) < patience:
        tries.append(trial())
    return min(tries, key=lambda pair: pair[1].cpu)


def peak(function, *args, **options):
    """The most bytes that Python and NumPy held at once for a call.

    Tracing slows a call down, so this needs a run of its own.
    """
    tracemalloc.start()
    try:
        function(*args, **options)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def launched(*command):
    """The cost of a new process. Its memory is all that was resident."""
    launcher = [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)]
    done = subprocess.run(launcher, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr.strip().rpartition("\n")[2])
    return Cost(*json.loads(done.stdout))
