"""The MicroPython that is sent to a board's raw REPL. The web page sends the same, so this imports nothing."""

PRIME = 10**18 + 9

# The board has no hashes, but it has long integers: a checksum is the content, as one number, modulo a prime.
# `write` leaves the old file if the new one arrived damaged, and no Ctrl-C can cut it short.
# `show` prints a file as bytes literals, each with a comma after it.
DEFINE_FILE_TOOLS = f"""import os,micropython
def fold(h,b):return(h<<8*len(b)|int.from_bytes(b,'big'))%{PRIME}
def fingerprint(n):
 f=open(n,'rb');s=h=0
 while 1:
  b=f.read(256)
  if not b:return s,h
  s+=len(b);h=fold(h,b)
def write(n,checksum,b):
 h=0
 for i in range(0,len(b),256):h=fold(h,b[i:i+256])
 if h!=checksum:return
 micropython.kbd_intr(-1)
 f=open(n,'wb');f.write(b);f.close()
 return fingerprint(n)
def show(n):
 f=open(n,'rb');b=1
 while b:b=f.read(512);print(b,end=',')
"""
LIST_FILES = """for n in os.listdir():print((bytes(n,'utf-8'),)+fingerprint(n),end=',')
print(len(os.listdir()),end=',')
"""
LIST_BUILT_IN_MODULES = "help('modules')"
# Bytes from all over the model and MicroPython, up to the file system. The step is prime, to miss no column of a table.
SAMPLED_FLASH = range(0x1000, 0x6D000, 61)
SUM_FLASH = f"import machine\nprint(sum(machine.mem8[a]for a in {SAMPLED_FLASH!r}))"
READ_FLASH = "import machine\nprint(bytes(machine.mem8[{}+i]for i in range({})))"  # an address and a size

# The data log is kept by the USB chip, and MicroPython has no call that reads it. So `stored` calls the runtime's own
# MicroBitUSBFlashManager::read, as MicroBitLog::isPresent does. The addresses are those of the official v2.1.2.
LOG_HEADER_AT = 0x800
LOG_VERSION = b"UBIT_LOG_FS_V_"
LOG_DATA_FIELD = slice(29, 39)  # of the header: where the rows start, as text such as 0x00002000
_LOG_OBJECT = 0x2000_3798  # uBit.log, whose first member points to the flash manager
_READ_SLOT = 0x1C  # in the flash manager's table of methods
DEFINE_LOG_TOOLS = f"""import os,machine
@micropython.asm_thumb
def read_words(r0,r1,r2,r3):
 ldr(r4,[r0,0])
 ldr(r4,[r4,{_READ_SLOT}])
 data(2,0x47a0)
def stored(at,size):
 b=bytearray(size)
 if 'v2.1.2+0697c6d ' not in os.uname().version or read_words(machine.mem32[{_LOG_OBJECT}],b,at,size//4):raise OSError
 return bytes(b)
def has_log():
 try:
  h=stored({LOG_HEADER_AT},40)
  if not h.startswith({LOG_VERSION!r}):return False
  return stored(int(str(h[{LOG_DATA_FIELD.start}:{LOG_DATA_FIELD.stop}],'ascii'),16),4)[0]!=255
 except(OSError,ValueError):return None
"""
# Prints True, False, or None if the board cannot tell. Writing main.py clears the log, so only False needs no question.
FIND_DATA_LOG = DEFINE_LOG_TOOLS + "print(has_log())\n"

# After this line a program is compiled, just as main.py would be, and none of it runs.
STOP = "raise SystemExit"

# The board drops what does not fit in its 128-byte buffer, so this input() asks for each line when it is ready for it.
# The built-in one would also echo the line, and drop every letter outside ASCII.
WANTS_LINE, NO_MORE_LINES = b"\x05", b"\x06\n"
DEFINE_INPUT = f"""def input(prompt=''):
 from microbit import sleep,uart
 print(prompt,end={WANTS_LINE.decode()!r});b=b''
 while b[-1:]!=b'\\n':
  if uart.any():b+=uart.readline()
  else:sleep(1)
 if b=={NO_MORE_LINES!r}:raise EOFError
 return str(b.rstrip(b'\\r\\n'),'utf-8')
"""
