"""Where things are in memory. The hex step reads these too, and writes their values into the other modules."""

from micropython import const

# Flash that MicroPython leaves free, or uses only for Bluetooth.
LOW_START = const(0x01000)  # the SoftDevice's
LOW_END = const(0x1C000)
GAP_START = const(0x67A4C)  # between MicroPython and its layout table
GAP_END = const(0x67FC0)
HIGH_START = const(0x68000)  # below the file system
HIGH_END = const(0x6D000)
BOOT_START = const(0x77000)  # the bootloader's
BOOT_END = const(0x7E000)
VECTOR_TABLE_SIZE = const(256)  # one stands in for the SoftDevice's, and one for the bootloader's

# The firmware's allowance is the gap, and the low region up to the model's start. A model's is all the rest.
# Stored models were sized to theirs, so neither start may ever move up.
KERNELS_START = const(0x01220)
MODEL_START = const(0x04C00)
MEAN_FIRST_START = const(0x03800)  # such a model chooses labels, and has the flash that writing would take
INTACT = const(0x1B17F10E)  # the checksum of all four regions, which the word at BALANCE_AT is chosen to give
BALANCE_AT = const(0x01100)

# The model's settings, one word each.
VOCABULARY_SIZE_AT = const(0x01104)
RECALL_WINDOW_AT = const(0x01108)
LABELS_AT = const(0x0110C)
HEAD_SPREAD_AT = const(0x01110)  # float: the root mean square of the output head's weights
ONE_AT = const(0x01114)  # float: 1, for a kernel that takes the address of a gain
SCHEDULE_AT = const(0x01118)  # the address of the packed schedule
BUFFERS_AT = const(0x0111C)  # the address of two halfwords for each buffer, its stand-in over 4 and its size, then 0
PRIMER_AT = const(0x01120)  # the address of the text that packed source is taken to follow
MODULES_AT = const(0x01124)  # seven words: the address of each module whose packed source is in flash, or 0
IDENTITY_AT = const(0x01140)  # the address of a length byte and the start of the reply to INFO
TEXT_SETTINGS_AT = const(0x01144)  # fifteen words, which text_layout.py names
IDENTITY_START = const(0x01180)  # up to KERNELS_START. It names the firmware's version, so it is no part of a model

# A packed schedule is halfwords. One below STAND_INS_START / 4 is a word: a number, or an address in flash.
# One from there up is a quarter of a stand-in for an address in RAM. EXTRAPOLATE + P is followed by a count of words,
# each of which differs from the word P before it as that one differs from the word P before that. So a third layer
# or expert costs nothing.
EXTRAPOLATE = const(0xF800)
STAND_INS_START = const(0x20000)
STAND_INS_END = const(0x3E000)

# Packed source is a Python comment, so a # comes first, and again after each byte from 10 to 13. The other bytes are
# read from their top bit down. A number with K plain bits is written as itself plus 2 ** K, after a 0 for each of its
# binary digits beyond K + 1. Each step is a length less one, with no plain bits. A length of 1 is followed by a 7-bit
# character, and any other by how far back to copy from, less one. That may be in the primer.
PRIMER_SIZE = const(384)
DISTANCE_BITS = const(7)
LARGEST_MODULE = const(4112)  # its source and its file together, which then fit where a request's ids go

# A tensor record. Every length is padded with zeros to whole blocks, and so is every vector in RAM.
BLOCK = const(8)
TENSOR_DATA = const(0)  # word: address
TENSOR_SCALE = const(4)  # float
TENSOR_ROW_BLOCKS = const(8)  # byte
TENSOR_COLUMN_BLOCKS = const(9)  # byte; a vector has only columns
TENSOR_FORM = const(10)  # byte: one of those below
TENSOR_GOES_ON = const(11)  # byte: 1 if the next record has more rows of this matrix, perhaps in another region
TENSOR_SIZE = const(12)
INT4 = const(4)
INT8 = const(8)
INT4_BY_COLUMN = const(5)  # a word for each column of a block, for products that read only some columns
INT4_FOR_GUESSES = const(6)  # the same, but its top rows too are stored plus half their range
INT8_BY_ROW = const(9)  # for a few rows, which TENSOR_ROW_BLOCKS then counts one by one

NORM_FINE_BITS = const(6)  # a norm works out its output this many bits finer than it stores it

# What a product does with its result.
REPLACE = const(0)
ACCUMULATE = const(1)
AS_LOGITS = const(2)  # stores it plus LOGIT_OFFSET, which changes no probability
LIST_POSITIVES = const(3)
LOGIT_OFFSET = const(1536)  # the floats from 1,024 to 2,048 are evenly spaced, so their bits serve as integers
LOGIT_BITS = const(13)  # of fraction in those integers

# A vector narrowed to 16 bits for a matrix product.
NARROW_SCALE = const(0)  # float
NARROW_SUM = const(4)  # word
NARROW_VALUES = const(8)  # halfwords

# The mailbox: the words that Python and the kernels share.
TOKEN = const(0)  # the next token to be fed in
EXPERT = const(4)  # the first layer's latest choice
UNREAD = const(8)  # how many prompt tokens follow TOKEN
CURSOR = const(12)  # the address of the first of them
BEYOND = const(16)  # how many more follow those, to be read later
RANDOM = const(20)
TOP_K = const(24)
TEMPERATURE = const(28)  # float
PENALTY = const(32)  # float
LOGITS = const(36)  # the address of a float for each token or label
COUNTS = const(40)  # the address of a halfword for each token: how often it has been drawn
RECALL_SLOTS = const(44)  # the address of recall's slots, newest first, or 0
# The schedule's parts. Each of these holds an address that the kernels `run` and `perform` take.
TRUNK_PART = const(48)  # feeds TOKEN in, which moves the state on
PROMPT_PART = const(52)  # feeds in TOKEN and all but the last of the UNREAD tokens, which it leaves in TOKEN
LOGITS_PART = const(56)  # from the latest trunk, a logit for each token. It changes no state
SAMPLE_PART = const(60)  # draws TOKEN from the logits, and counts it
DRAW_PART = const(64)  # LOGITS_PART and SAMPLE_PART in one, which may leave only guesses at the logits
LABELS_PART = const(68)  # a score for each label, in the logits' place
MAILBOX_SIZE = const(72)

# A request's ids: 2,048 bytes of prompt, and a whole template or the last token and the end of one.
LONGEST_PROMPT = const(2048)
LONGEST_CONTEXT = const(2057)

# Recall. A slot is a halfword for its token plus one, where 0 is empty, and a halfword for its match length.
RECALL_LONGEST_MATCH = const(4)
RECALL_SLOT_SIZE = const(4)
RECALL_KEY_SIZE = const(16)  # eight halfwords
RECALL_SIGNALS = const(23)  # 8 of key, 8 of query, 5 bonuses, 2 slopes
