"""The options that all the examples take."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from matplotlib.figure import Figure


def run(main: Callable[[int], Figure], script: str, size: int, meaning: str) -> None:
    parser = argparse.ArgumentParser(description=sys.modules[main.__module__].__doc__)
    parser.add_argument("--size", type=int, default=size, help=f"{meaning} (default: {size})")
    parser.add_argument("--picture", default=f"{Path(script).stem}.png", help="where to save it")
    options = parser.parse_args()
    if options.size < 1:
        parser.error("--size must be at least 1")
    main(options.size).savefig(options.picture)
    print(f"Saved {options.picture}")
