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

# The firmware's allowance is the gap, and the low region up to MODEL_START. A model's is all the rest.
# Stored models were sized to theirs, so MODEL_START may never move up.
KERNELS_START = const(0x01240)
MODEL_START = const(0x04C00)
INTACT = const(0x1B17F10E)  # the checksum of all four regions, which the word at BALANCE_AT is chosen to give
BALANCE_AT = const(0x01100)

# The model's settings, one word each. First its config, field by field.
VOCABULARY_SIZE_AT = const(0x01104)
WIDTH_AT = const(0x01108)
LAYERS_AT = const(0x0110C)
HEADS_AT = const(0x01110)
KEY_WIDTH_AT = const(0x01114)
DENSE_WIDTH_AT = const(0x01118)
EXPERTS_AT = const(0x0111C)
EXPERT_WIDTH_AT = const(0x01120)
ROUTER_WIDTH_AT = const(0x01124)
POSITIONS_AT = const(0x01128)
RECALL_WINDOW_AT = const(0x0112C)
TOKEN_SHIFT_AT = const(0x01130)
TIED_HEAD_AT = const(0x01134)
VALUE_WIDTH_AT = const(0x01138)
SQUARED_RELU_AT = const(0x0113C)
RECALL_INPUT_AT = const(0x01140)
LABELS_AT = const(0x01144)
MEAN_FIRST_AT = const(0x01148)
SCHEDULE_SIZE_AT = const(0x0114C)  # in bytes
TENSORS_AT = const(0x01150)  # the address of the tensor records: the model's own, then each block's
# The addresses of the tensors' names in that order, with spaces between, after a halfword for the length.
MODEL_NAMES_AT = const(0x01154)
BLOCK_NAMES_AT = const(0x01158)
HEAD_SPREAD_AT = const(0x0115C)  # float: the root mean square of the output head's weights
IDENTITY_AT = const(0x01160)  # the address of a length byte and the start of the reply to INFO
TEXT_SETTINGS_AT = const(0x01164)  # fifteen words, which text_layout.py names
IDENTITY_START = const(0x011A0)  # up to KERNELS_START. It names the firmware's version, so it is no part of a model

# A tensor record. Every length is padded with zeros to whole blocks, and so is every vector in RAM.
BLOCK = const(8)
TENSOR_DATA = const(0)  # word: address
TENSOR_SCALE = const(4)  # float
TENSOR_ROW_BLOCKS = const(8)  # byte
TENSOR_COLUMN_BLOCKS = const(9)  # byte; a vector has only columns
TENSOR_FORM = const(10)  # byte: one of the four below
TENSOR_GOES_ON = const(11)  # byte: 1 if the next record has more rows of this matrix, perhaps in another region
TENSOR_SIZE = const(12)
INT4 = const(4)
INT8 = const(8)
INT4_BY_COLUMN = const(5)  # for products that read only some columns
INT8_BY_ROW = const(9)  # for a few rows, which TENSOR_ROW_BLOCKS then counts one by one

# A norm's gains follow a header with the scale of its output, which it works out this many bits finer.
NORM_HEADER = const(8)
NORM_FINE_BITS = const(6)

# What a product does with its result.
REPLACE = const(0)
ACCUMULATE = const(1)
AS_LOGITS = const(2)  # stores it plus LOGIT_OFFSET, which changes no probability
LOGIT_OFFSET = const(1536)  # the floats from 1,024 to 2,048 are evenly spaced, so their bits serve as integers
LOGIT_BITS = const(13)  # of fraction in those integers

# A shortlist of tokens. It starts with the addresses of the logits, the head and the head's input.
SHORTLIST_FLOOR = const(12)  # float: the least guess that earns a place
SHORTLIST_BITS = const(16)  # a word for each 32 tokens, with the first in its top bit

# A vector narrowed to 16 bits for a matrix product.
NARROW_SCALE = const(0)  # float
NARROW_SUM = const(4)  # word
NARROW_VALUES = const(8)  # halfwords

# The mailbox: the words that Python and the kernels share.
TOKEN = const(0)  # the next token to be fed in
EXPERT = const(4)  # the first layer's latest choice
UNREAD = const(8)  # how many prompt tokens follow TOKEN
CURSOR = const(12)  # the address of the first of them
RANDOM = const(16)
TOP_K = const(20)
TEMPERATURE = const(24)  # float
PENALTY = const(28)  # float
# The schedule's parts. Each of these holds an address that the kernels `run` and `perform` take.
TRUNK_PART = const(32)  # feeds TOKEN in, which moves the state on
LOGITS_PART = const(36)  # from the latest trunk, a float for each token. It changes no state
SAMPLE_PART = const(40)  # draws TOKEN from the logits, and counts it
LABELS_PART = const(44)  # a float for each label, in the logits' place
LOGITS = const(48)  # the address of those floats
RECALL_SLOTS = const(52)  # the address of recall's slots, newest first, or 0
DRAW_PART = const(56)  # LOGITS_PART and SAMPLE_PART in one, which may leave unlikely tokens' logits as guesses
MAILBOX_SIZE = const(60)

# A request's ids: 2,048 bytes of prompt, and a whole template or the last token and the end of one.
LONGEST_PROMPT = const(2048)
LONGEST_CONTEXT = const(2057)

# Recall. A slot is a halfword for its token plus one, where 0 is empty, and a halfword for its match length.
RECALL_LONGEST_MATCH = const(4)
RECALL_SLOT_SIZE = const(4)
RECALL_KEY_SIZE = const(16)  # eight halfwords
RECALL_SIGNALS = const(23)  # 8 of key, 8 of query, 5 bonuses, 2 slopes
