"""What each kind of input costs at ten times its usual size. Arguments pick kinds by a part of their name."""

import contextlib
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import measure


def usual_sizes() -> dict[str, int]:
    from input_kinds import KINDS

    return {name: usual for name, (usual, _) in KINDS.items()}


def prepare(name: str, size: int, folder: str) -> list[str]:
    from input_kinds import KINDS

    with contextlib.chdir(folder):
        return KINDS[name][1](size).split()


def main(parts: list[str]) -> None:
    # A child's peak memory counts what its parent held, so another process makes the inputs.
    with ProcessPoolExecutor(1) as maker:

        def cost(name: str, size: int) -> tuple[float, float]:
            with TemporaryDirectory() as folder:
                return measure(*maker.submit(prepare, name, size, folder).result(), folder=Path(folder))

        for name, usual in maker.submit(usual_sizes).result().items():
            if any(part in name for part in parts or [""]):
                (short, small), (long, large) = cost(name, usual), cost(name, 10 * usual)
                growth = f"{long:5.1f} s {long / short:5.1f}× {large:4.0f} MB {large / small:4.1f}×"
                print(f"{10 * usual:>7,} {name:40} {growth}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
