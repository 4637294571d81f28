"""Where the text's tables and state are. As with layout.py, the hex step writes these values into the other modules."""

from micropython import const

from layout import MAILBOX_SIZE, TEXT_SETTINGS_AT

LONGEST_REQUEST = const(2048)
IDS_A_WRITE = const(4)  # the UART takes 19 bytes without a wait
MOST_TOKENS = const(1024)
MOST_GUESSES = const(64)
MOST_OPTIONS = const(100)
TOKENS_IN_A_REPLY = const(256)

# The addresses of tables of byte strings: a halfword offset from the start for each and for the end, then their bytes.
PIECES_AT = const(TEXT_SETTINGS_AT)  # 0 for an original file
LABEL_NAMES_AT = const(TEXT_SETTINGS_AT + 4)
OTHERWISE_AT = const(TEXT_SETTINGS_AT + 52)  # a table of one string, or 0
MARKERS = const(3)  # the last three pieces have no bytes: unknown, end, and end of prompt

# The addresses of a length byte and that many bytes.
DEFAULTS_AT = const(TEXT_SETTINGS_AT + 8)  # temperature and penalty, as floats
START_AT = const(TEXT_SETTINGS_AT + 12)  # the template's ids, as halfwords
AFTER_PROMPT_AT = const(TEXT_SETTINGS_AT + 16)

# Numbers.
KIND_AT = const(TEXT_SETTINGS_AT + 20)
KIND_IDS, KIND_TEXT, KIND_CHAT, KIND_LABELS = range(4)
IMPLIES_SPACES_AT = const(TEXT_SETTINGS_AT + 24)
FOLDS_CASE_AT = const(TEXT_SETTINGS_AT + 28)
THRESHOLD_AT = const(TEXT_SETTINGS_AT + 32)  # float

# Rude words, as two tries in one form. A node is a byte: a letter's place in the alphabet, from 1, above three flags.
# If it has a sibling, the next byte says how far to skip to that. Then come its children.
RUDE_WORDS_AT = const(TEXT_SETTINGS_AT + 36)
RUDE_ENDINGS_AT = const(TEXT_SETTINGS_AT + 40)  # what may follow a stem
HAS_SIBLING, IS_WORD, IS_LEAF = 1, 2, 4  # a leaf that is not a word is a stem
ANY_LETTERS = const(0)  # a whole node
IS_SCREENED_AT = const(TEXT_SETTINGS_AT + 44)
OWN_WORDS_AT = const(TEXT_SETTINGS_AT + 48)  # the address of their hashes and a zero, or 0 if there are none
WORD_HASH_FACTOR = const(0x9E3779B1)  # hash = (hash + the letter's place in the alphabet, from 1) * this

# Our words of the mailbox.
TOKENS_LEFT = const(MAILBOX_SIZE)
IS_FED = const(TOKENS_LEFT + 4)  # TOKEN has been through the trunk already
CHECK = const(IS_FED + 4)  # the CRC-32 of the request and the reply so far
WRITTEN = const(CHECK + 4)  # the address at which the server notes the next token
SENDS_TEXT = const(WRITTEN + 4)
CLOCK = const(SENDS_TEXT + 4)  # its reading when the last token was written
# Of the token that was last judged: the place that it would lead to, and the bytes that it would add.
NEXT_PLACE = const(CLOCK + 4)
PIECE_SIZE = const(NEXT_PLACE + 8)
PIECE = const(PIECE_SIZE + 4)

# From here on is all that the rules need to know of the text so far.
PLACE = const(PIECE + 32)
SPELT = const(PLACE)  # the last two bytes, with implied spaces. The latest is the low byte
GAP = const(PLACE + 4)
NO_GAP, OWED, PAID = range(3)  # a space that ended the prompt is owed by the next piece, and must not come twice
SCREEN = const(PLACE + 8)  # words that only kernels/text_screen.py reads
SHOWN_SIZE = const(SCREEN + 64)
HELD_END = const(SHOWN_SIZE + 4)
SHOWN = const(HELD_END + 4)  # whole characters: those that may be shown, then a word that is held back
SHOWN_ROOM = const(192)
LONGEST_TOKEN_LINE = const(SHOWN_ROOM + 96)  # with its numbers, and a piece's bytes escaped
LONGEST_RUN = const(112)  # bytes, past which `write_tokens` writes no more at one call
WHOLE_MAILBOX_SIZE = const(SHOWN + SHOWN_ROOM)
PLACE_SIZE = const(WHOLE_MAILBOX_SIZE - PLACE)

# How a piece goes through the screen.
ENDS_WORD, IS_LAST, IS_PROMPT = 1, 2, 4
