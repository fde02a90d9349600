"""Timing a call."""

import time
import timeit


def timed(call):
    """Its result, and its seconds."""
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def fastest(call, repeats=5):
    """The seconds of its best run."""
    return min(timeit.repeat(call, "gc.enable()", number=1, repeat=repeats))
