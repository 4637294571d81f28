"""Boot a hex on Renode and on our own emulator, and compare their answers. `make witness` runs this.

python witness/compare.py weights/stories.hex
"""

import sys
from pathlib import Path

from renode import RenodeSerial

from bitflow_host.bench.selftest import compare_boards
from bitflow_host.client import Board
from bitflow_host.emulator import EmulatedSerial, Microbit
from bitflow_host.errors import BitFlowError


def main(hex_path: Path) -> bool:
    with Board(EmulatedSerial(Microbit(hex_path.read_text()))) as ours, Board(RenodeSerial(hex_path)) as witness:
        print(f"{hex_path} holds {witness.info().model}. On Renode:", flush=True)
        outcomes = compare_boards(witness, ours)
    for outcome in outcomes:
        print(f"  {outcome.check}: {outcome.description}")
    return all(outcome.passed for outcome in outcomes)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        sys.exit(0 if main(Path(sys.argv[1])) else "Renode and our emulator DISAGREE.")
    except (BitFlowError, OSError) as error:
        sys.exit(str(error))
