"""Where things are in memory. The hex step reads these too, and writes their values into the other modules."""

from micropython import const

# Flash that MicroPython leaves free: the Bluetooth SoftDevice's, and the gap below the file system.
LOW_START = const(0x01000)
LOW_END = const(0x1C000)
HIGH_START = const(0x68000)
HIGH_END = const(0x6D000)
KERNELS_START = const(0x01100)  # after the vector table that stands in for the SoftDevice's
INTACT = const(0x1B17F10E)  # the checksum of both regions, which the last word is chosen to give

# The model's settings, one word each.
VOCABULARY_SIZE_AT = const(0x68000)
WIDTH_AT = const(0x68004)
LAYERS_AT = const(0x68008)
HEADS_AT = const(0x6800C)
KEY_WIDTH_AT = const(0x68010)
DENSE_WIDTH_AT = const(0x68014)
EXPERTS_AT = const(0x68018)
EXPERT_WIDTH_AT = const(0x6801C)
ROUTER_WIDTH_AT = const(0x68020)
POSITIONS_AT = const(0x68024)
RECALL_WINDOW_AT = const(0x68028)
TOKEN_SHIFT_AT = const(0x6802C)
TIED_HEAD_AT = const(0x68030)
TENSORS_AT = const(0x68034)  # the address of the tensor records, in the order of weights.bin
PIECES_AT = const(0x68038)  # the address of the vocabulary, or 0 for an original file
# These four hold the address of a length byte and that many bytes.
IDENTITY_AT = const(0x6803C)  # the start of the reply to INFO
DEFAULTS_AT = const(0x68040)  # temperature and penalty, as floats
START_AT = const(0x68044)  # the template's ids, as halfwords
AFTER_PROMPT_AT = const(0x68048)
SETTINGS_END = const(0x6804C)

# The vocabulary is a halfword offset from its start for each piece and for the end, then the pieces' bytes.
# Its last three ids are markers, with no bytes: unknown, end, and end of prompt.
MARKERS = const(3)

# A tensor record. Every length is padded with zeros to whole blocks, and so is every vector in RAM.
BLOCK = const(8)
TENSOR_DATA = const(0)  # word: address
TENSOR_SCALE = const(4)  # float
TENSOR_ROW_BLOCKS = const(8)  # halfword
TENSOR_COLUMN_BLOCKS = const(10)  # byte; a vector has only columns
TENSOR_BITS = const(11)  # byte
TENSOR_SIZE = const(12)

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
MAILBOX_SIZE = const(32)

# A request's ids: 2,048 bytes of prompt, and a whole template or the last token and the end of one.
LONGEST_PROMPT = const(2048)
LONGEST_CONTEXT = const(2057)
MOST_TOKENS = const(1024)

# Recall. A slot is a halfword for its token plus one, where 0 is empty, and a halfword for its match length.
RECALL_LONGEST_MATCH = const(4)
RECALL_SLOT_SIZE = const(4)
RECALL_KEY_SIZE = const(16)  # eight halfwords
RECALL_SIGNALS = const(23)  # 8 of key, 8 of query, 5 bonuses, 2 slopes
