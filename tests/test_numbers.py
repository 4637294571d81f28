"""`bitflow.numbers`, on the emulator."""

import ast

from random_models import random_model
from raw_board import TINY, RawBoard

LINES = {
    "forward twenty-five, then -3 or 2.5": [25, -3, 2.5],
    "Set the light to 70%. Now 10cm, 3rd time, pin0": [70, 10, 3, 0],
    "someone often stones a tent, no one knows, tenía": [],
    "turn that one to Seventy Two at once": [72],
    "one two three, twenty twenty, five and six, twenty, one": [1, 2, 3, 20, 20, 5, 6, 20, 1],
    "a hundred and five": [105],
    "between one hundred and two hundred": [100, 200],
    "two hundred and five thousand three hundred and twelve": [205_312],
    "a hundred thousand, nineteen hundred, 2 thousand, 1.5 million": [100_000, 1900, 2000, 1.5e6],
    "minus five, negative 2, −7, minus a hundred, 3-5, x-4, 8 - 1": [-5, -2, -7, -100, 3, 5, 4, 8, 1],
    "two point two five, nought point five, point five, what is the point": [2.25, 0.5, 0.5],
    "twice, once, half, two and a half, a dozen, half a dozen": [2, 1, 0.5, 2.5, 12, 6.0],
    "1,000 or 1,2,3 or 12,345.5 or .5 or -.25 or 5. 007 3:30": [1000, 1, 2, 3, 12_345.5, 0.5, -0.25, 5, 7, 3, 30],
    "“five”…zero! a hundred 3 times 12345678901234567890": [5, 0, 100, 3, 12345678901234567890],
    "2 hours and a half, an hour and a half, fourty-two": [2.5, 1.5, 42],
    "": [],
    "- . , minus and point a": [],
    "hundred": [100],
}


def test_numbers_are_found_as_people_say_and_type_them():
    program = f"""import bitflow
for line in {list(LINES)!r}:
    print(bitflow.numbers(line))
print(len(bitflow.numbers("12 cats, " * 220)))
try:
    bitflow.numbers(5)
except ValueError as error:
    print(error)"""
    board = RawBoard(random_model(TINY), program.encode())
    assert {line: repr(ast.literal_eval(board.line().decode())) for line in LINES} == {
        line: repr(numbers) for line, numbers in LINES.items()
    }
    assert [board.line(), board.line()] == [b"220", b"text must be a string"]
