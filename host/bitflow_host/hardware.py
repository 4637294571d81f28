"""The figures of a micro:bit V2 with the official MicroPython."""

CYCLES_PER_SECOND = 64_000_000
BAUD_RATE = 115_200
WIRE_BYTES_A_SECOND = BAUD_RATE // 10  # a start bit and a stop bit go with each byte
HEAP_BYTES = 64_512

FILE_CHUNKS, CHUNK_DATA_BYTES = 160, 126
FILE_SYSTEM_BYTES = FILE_CHUNKS * CHUNK_DATA_BYTES
LONGEST_FILE_NAME = 120
