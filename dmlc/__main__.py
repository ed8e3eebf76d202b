"""The `dmlc` program, which is also `python -m dmlc`."""

import atexit
import gc

from dmlc.cli import main


def start() -> None:
    """Sweeps over all objects, while libraries load and at exit, are a third of a short run."""
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, 200)
    atexit.register(gc.freeze)
    main()


if __name__ == "__main__":
    start()
