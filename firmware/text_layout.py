"""Where the text's tables and state are. As with layout.py, the hex step writes these values into the other modules."""

from micropython import const

from layout import MAILBOX_SIZE, TEXT_SETTINGS_AT

LONGEST_REQUEST = const(2048)
MOST_TOKENS = const(1024)
MOST_GUESSES = const(64)
MOST_OPTIONS = const(100)
TOKENS_IN_A_REPLY = const(256)

# The addresses of tables of byte strings: a halfword offset from the start for each and for the end, then their bytes.
PIECES_AT = const(TEXT_SETTINGS_AT)  # 0 for an original file
LABEL_NAMES_AT = const(TEXT_SETTINGS_AT + 4)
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

# The addresses of a count and that many words in order. Each is a word's hash, with a verdict in its two low bits.
RUDE_WORDS_AT = const(TEXT_SETTINGS_AT + 36)
OWN_VERDICTS_AT = const(TEXT_SETTINGS_AT + 40)  # this model's, which come first. 0 if it has none
WORD_HASH_FACTOR = const(0x9E3779B1)  # hash = (hash + the letter's place in the alphabet, from 1) * this
INNOCENT, MUST_GO_ON, STEM = range(3)  # a rude word may become an innocent one, and a rude stem cannot

SOURCES_AT = const(TEXT_SETTINGS_AT + 44)  # the address of the packed modules, which bitflow_stored.py loads
# In packed source, a byte below 0x80 is itself. Any other starts a pair, 1LLLDDDD DDDDDDDD, that repeats the bytes
# from D places back.
SHORTEST_REPEAT = const(3)  # and L more

# Our words of the mailbox. A place is all that the rules for the next token need to know of the text so far.
PLACE = const(MAILBOX_SIZE)
SPELT = const(PLACE)  # the last two bytes, with implied spaces. The latest is the low byte
GAP = const(PLACE + 4)
NO_GAP, OWED, PAID = range(3)  # a space that ended the prompt is owed by the next piece, and must not come twice
WORD = const(PLACE + 8)  # the hash of the letters so far
VERDICT = const(PLACE + 12)
BYTES_TO_COME = const(PLACE + 16)  # of a character
PLACE_SIZE = const(20)
NEXT_PLACE = const(PLACE + PLACE_SIZE)  # where the token that was last judged would lead
TOKENS_LEFT = const(NEXT_PLACE + PLACE_SIZE)
IS_FED = const(TOKENS_LEFT + 4)  # TOKEN has been through the trunk already
COUNTS = const(IS_FED + 4)  # the address of the sampler's counts
CHECK = const(COUNTS + 4)  # the CRC-32 of the request and the reply so far
WRITTEN = const(CHECK + 4)  # the address at which the server notes the next token
SENDS_TEXT = const(WRITTEN + 4)
SHOWN_SIZE = const(SENDS_TEXT + 4)
SHOWN = const(SHOWN_SIZE + 4)  # the bytes that the token that was last judged adds to the text
WHOLE_MAILBOX_SIZE = const(SHOWN + 32)
