"""Each example's whole job, on jcomplex and on jax.numpy."""

import functools
import importlib
import sys
import time
from pathlib import Path

import jax
from peers import STOCK
from tables import Table

import jcomplex as jc
from jcomplex._timing import best_seconds

sys.path.append(str(Path(__file__).resolve().parent.parent / "examples"))

# The usual size, and one with about ten times the data.
SIZES = {
    "phase_retrieval": (256, 810),
    "state_space": (64, 640),
    "cole_cole": (256, 2560),
    "kuramoto_sivashinsky": (30, 96),
}


def workloads() -> Table:
    yield ["", "Size", "ms", "JAX's", "Speed-up", "Peak MiB", "JAX's", "Compile, s", "JAX's"]
    for name, sizes in SIZES.items():
        example = importlib.import_module(name)
        for size in sizes:
            data = example.problem(size)
            calls, peaks, compile_times = [], [], []
            for xp in (jc, STOCK):
                start = time.perf_counter()
                job = jax.jit(functools.partial(example.solve, xp=xp)).lower(*data).compile()
                compile_times.append(time.perf_counter() - start)
                use = job.memory_analysis()
                peaks.append(
                    (use.argument_size_in_bytes + use.temp_size_in_bytes + use.output_size_in_bytes)
                    / 2**20
                )
                calls.append(lambda job=job, data=data: jax.block_until_ready(job(*data)))
            ours, theirs = best_seconds(
                calls, rounds=1 if size > 700 and name == "phase_retrieval" else 5
            )
            yield [
                name,
                size,
                ours * 1e3,
                theirs * 1e3,
                f"{theirs / ours:.2f}x",
                *peaks,
                *compile_times,
            ]
