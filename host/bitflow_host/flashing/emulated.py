"""An emulated board as the judge of a program that is to go into a hex."""

from bitflow_host.build.hexfile import build_hex
from bitflow_host.flashing.board_files import BoardFiles
from bitflow_host.flashing.put import note_modules_to_put
from bitflow_host.flashing.repl import Repl
from bitflow_host.flashing.trial import Program, Trial
from bitflow_host.flashing.user import User
from bitflow_host.model.weights import Weights


def build_tried_hex(weights: Weights, program: Program | None, user: User) -> str:
    """Raises BitFlowError if the program could not start beside this model."""
    hex_text = build_hex(weights, program.source if program else None)
    if program:
        from bitflow_host.emulator import EmulatedSerial, Microbit  # slow to import

        board = BoardFiles(Repl(EmulatedSerial(Microbit(build_hex(weights, b""), seed=0))))
        trial = Trial(board, board.listing())
        trial.judge(program)
        note_modules_to_put(trial, user)
    return hex_text
