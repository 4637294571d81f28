"""The Cortex-M4 core: Unicorn runs its instructions, and this module its exceptions, sleep and faults."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager

from unicorn import arm_const as arm
from unicorn import unicorn_const
from unicorn.unicorn_py3.unicorn import Uc, UcContext, UcError

from bitflow_host.emulator.clock import Clock
from bitflow_host.emulator.interrupts import SUPERVISOR_CALL, SystemControl
from bitflow_host.emulator.memory import FLASH_SIZE, RAM_SIZE, RAM_START, THUMB_STATE, Memory, clear_it_state
from bitflow_host.emulator.meter import Meter
from bitflow_host.emulator.pricing import EXCEPTION_ENTRY, EXCEPTION_RETURN
from bitflow_host.errors import BitFlowError

MEAN_CYCLES_PER_INSTRUCTION = 1.6
# Unpriced time stands still within a slice, so a slice is shorter than a byte on the serial line.
SLICE_CYCLES = 5000
_MASKED_SLICE_CYCLES = 100  # while an interrupt waits for PRIMASK to clear

_FRAME_REGISTERS = (
    *(arm.UC_ARM_REG_R0, arm.UC_ARM_REG_R1, arm.UC_ARM_REG_R2, arm.UC_ARM_REG_R3),
    *(arm.UC_ARM_REG_R12, arm.UC_ARM_REG_LR, arm.UC_ARM_REG_PC, arm.UC_ARM_REG_XPSR),
)
_FRAME = struct.Struct("<8I")
_FRAME_SIZE = 104  # with room for the floating-point registers
_RETURN_TO_THREAD, _RETURN_TO_HANDLER = 0xFFFF_FFE9, 0xFFFF_FFE1
_QEMU_SUPERVISOR_CALL, _QEMU_EXCEPTION_RETURN = 2, 8
_QEMU_FAULTS = {3: "it jumped to an address that holds no code", 7: "it met a breakpoint", 18: "it left Thumb state"}
_YIELD, _WFE, _WFI = b"\x10\xbf", b"\x20\xbf", b"\x30\xbf"
_BAD_ACCESSES = {
    unicorn_const.UC_MEM_READ_UNMAPPED: "read from",
    unicorn_const.UC_MEM_WRITE_UNMAPPED: "wrote to",
    unicorn_const.UC_MEM_FETCH_UNMAPPED: "jumped to",
}


class Processor:
    def __init__(self, engine: Uc, clock: Clock, memory: Memory, system: SystemControl) -> None:
        self._engine, self._clock, self._memory, self._system = engine, clock, memory, system
        self.meter = Meter(engine, clock, memory)
        self.asleep_cycles = 0
        self._pc = 0
        self._power_on_state = engine.context_save()
        self._interrupted: list[UcContext] = []  # saved state, by depth of nesting
        engine.ctl_exits_enabled(True)  # with no exits set, no address ends a run
        engine.hook_add(unicorn_const.UC_HOOK_INTR, self._on_exception)
        # A memory hook slows every access in its range, even one that it does not apply to, so none covers RAM.
        for first, last in ((FLASH_SIZE, RAM_START - 1), (RAM_START + RAM_SIZE, 0xFFFF_FFFF)):
            engine.hook_add(unicorn_const.UC_HOOK_MEM_UNMAPPED, self._on_bad_access, begin=first, end=last)
        self.reset()

    def reset(self) -> None:
        self._engine.context_restore(self._power_on_state)
        self._engine.reg_write(arm.UC_ARM_REG_SP, self._memory.word(0))
        self._jump(self._memory.word(4))
        self._asleep = self._event_seen = False
        self._crash: str | None = None

    @contextmanager
    def checking_alignment(self) -> Iterator[None]:
        hook = self._engine.hook_add(unicorn_const.UC_HOOK_MEM_READ | unicorn_const.UC_HOOK_MEM_WRITE, self._on_access)
        self._engine.ctl_flush_tb()
        try:
            yield
        finally:
            self._engine.hook_del(hook)
            self._engine.ctl_flush_tb()

    def _on_access(self, engine: Uc, _access: int, address: int, size: int, _value: int, _: None) -> None:
        clear_it_state(engine)
        if address & 3 and size >= 4:
            first = int.from_bytes(self._memory.view(engine.reg_read(arm.UC_ARM_REG_PC), 2), "little")
            # The narrow ldm and stm; then the wide ones, ldrd, strd, ldrex, strex and all float loads and stores.
            if first >> 12 == 0xC or first & 0xFA00 == 0xE800:
                self.fault(f"HardFault, as that instruction needs an aligned address and has {address:#010x}")
                engine.emu_stop()

    def fault(self, cause: str) -> BitFlowError:
        """Halt until the next reset, and return the error to raise."""
        self._crash = self._crash or (
            f"The emulated board crashed at PC {self._engine.reg_read(arm.UC_ARM_REG_PC):#010x}: {cause}. "
            "Check the program's assembler and machine.mem addresses, or build the hex again."
        )
        return BitFlowError(self._crash)

    def step(self, until: int) -> None:
        """Run or sleep for a while, stopping at cycle `until` or just past it."""
        if not self._crash:
            self._advance(until)
        if self._crash:
            raise BitFlowError(self._crash)

    def _advance(self, until: int) -> None:
        clock, system = self._clock, self._system
        if system.pending & system.enabled and (exception := system.most_urgent()):
            self._asleep = False
            if self._engine.reg_read(arm.UC_ARM_REG_PRIMASK):
                until = min(until, clock.now + _MASKED_SLICE_CYCLES)
            else:
                self._enter(exception)
        if self._asleep:
            self.asleep_cycles += until - clock.now
            clock.now = until
        elif not self.meter.running:
            self._run_unpriced(min(until - clock.now, SLICE_CYCLES))
        else:
            self._run_priced(until)

    def _run_unpriced(self, cycles: int) -> None:
        if not self._execute(max(1, int(cycles / MEAN_CYCLES_PER_INSTRUCTION))):
            cycles = min(cycles, _MASKED_SLICE_CYCLES)  # Unicorn does not say how far it got
        elif self._last_halfword() == _WFI:
            self._asleep = True
        self._clock.now += max(cycles, 1)

    def _run_priced(self, until: int) -> None:
        self._clock.pause_at = until
        self.meter.resume()
        if self._execute(0) and not self.meter.paused:
            self._asleep = True  # nothing but wfi ends a run unasked

    def _execute(self, instructions: int) -> bool:
        """Run that many instructions, or without limit for 0. Return False if a wfe or yield cut the run short."""
        try:
            self._engine.emu_start(self._pc | 1, until=0, count=instructions)
        except UcError as error:
            self._pc = self._engine.reg_read(arm.UC_ARM_REG_PC)
            # Unicorn reports these two hints as invalid instructions, with the PC after them.
            if error.errno != unicorn_const.UC_ERR_INSN_INVALID or self._last_halfword() not in (_WFE, _YIELD):
                raise self.fault(str(error)) from None
            if self._last_halfword() == _WFE:
                self._asleep, self._event_seen = not self._event_seen, False
            return False
        except BitFlowError as error:
            raise self.fault("it pointed a peripheral or the vector table outside memory") from error
        finally:
            self._pc = self._engine.reg_read(arm.UC_ARM_REG_PC)
        return True

    def _last_halfword(self) -> memoryview:
        return self._memory.view(max(self._pc - 2, 0), 2)

    def _jump(self, address: int) -> None:
        self._pc = address
        self._engine.reg_write(arm.UC_ARM_REG_PC, address | 1)
        self.meter.forget_branch()

    def _enter(self, exception: int) -> None:
        """Save the whole state aside, which is quicker than stacking it. Only an SVC handler reads its frame."""
        engine, depth = self._engine, len(self._system.active)
        if depth == len(self._interrupted):
            self._interrupted.append(engine.context_save())
        else:
            engine.context_update(self._interrupted[depth])
        frame = (engine.reg_read(arm.UC_ARM_REG_SP) - _FRAME_SIZE) & ~7
        if not RAM_START <= frame <= RAM_START + RAM_SIZE - _FRAME_SIZE:
            raise self.fault(f"its stack is at {frame + _FRAME_SIZE:#010x}, outside RAM")
        if exception == SUPERVISOR_CALL:
            _FRAME.pack_into(self._memory.ram, frame - RAM_START, *map(engine.reg_read, _FRAME_REGISTERS))
        engine.reg_write(arm.UC_ARM_REG_SP, frame)
        engine.reg_write(arm.UC_ARM_REG_LR, _RETURN_TO_HANDLER if depth else _RETURN_TO_THREAD)
        engine.reg_write(arm.UC_ARM_REG_XPSR, THUMB_STATE | exception)  # outside any IT block
        # Unicorn notices that it is in a handler, where a jump can be a return, only when the CPSR is written.
        engine.reg_write(arm.UC_ARM_REG_CPSR, engine.reg_read(arm.UC_ARM_REG_CPSR))
        self._system.enter(exception)
        self._jump(self._memory.word(self._system.vector_table + 4 * exception))
        self._clock.now += EXCEPTION_ENTRY

    def _leave(self) -> None:
        engine, system = self._engine, self._system
        exception, frame = system.active[-1], engine.reg_read(arm.UC_ARM_REG_SP)
        system.leave()
        engine.context_restore(self._interrupted[len(system.active)])
        if exception == SUPERVISOR_CALL:
            *values, address, _status = _FRAME.unpack(self._memory.view(frame, _FRAME.size))
            for register, value in zip(_FRAME_REGISTERS, values, strict=False):
                engine.reg_write(register, value)
        else:
            address = engine.reg_read(arm.UC_ARM_REG_PC)
        self._jump(address)
        self._event_seen = True
        self._clock.now += EXCEPTION_RETURN
        if (following := system.most_urgent()) and not engine.reg_read(arm.UC_ARM_REG_PRIMASK):
            self._enter(following)

    def _on_exception(self, engine: Uc, number: int, _: None) -> None:
        if number == _QEMU_SUPERVISOR_CALL:
            self._enter(SUPERVISOR_CALL)
        elif number == _QEMU_EXCEPTION_RETURN:
            self._leave()
        else:
            raise self.fault(f"HardFault, as {_QEMU_FAULTS.get(number, 'it cannot run that instruction')}")

    def _on_bad_access(self, _engine: Uc, access: int, address: int, _size: int, _value: int, _: None) -> bool:
        self.fault(f"it {_BAD_ACCESSES[access]} {address:#010x}, where there is no memory")
        return False
