"""Board time, counted in processor cycles, and the things that are due to happen in it."""

from collections.abc import Callable

from bitflow_host.hardware import CYCLES_PER_SECOND

NEVER = 1 << 62

Action = Callable[[], None]


def to_cycles(seconds: float) -> int:
    return round(min(seconds * CYCLES_PER_SECOND, NEVER))


class Clock:
    """Each action has one alarm at most: setting it again moves it."""

    def __init__(self) -> None:
        self.now = 0
        self.next_alarm = NEVER
        self.pause_at = 0  # a priced processor hands control back at this cycle
        self._alarms: dict[Action, int] = {}

    def after(self, cycles: int, action: Action) -> None:
        self._alarms[action] = self.now + cycles
        self.next_alarm = min(self._alarms.values())
        self.pause_at = min(self.pause_at, self.next_alarm)

    def cancel(self, action: Action) -> None:
        if self._alarms.pop(action, None) is not None:
            self.next_alarm = min(self._alarms.values(), default=NEVER)

    def cancel_all(self) -> None:
        self._alarms.clear()
        self.next_alarm = NEVER

    def ring_due_alarms(self) -> None:
        """Run each action as of the cycle it was due, so that chains of alarms do not drift."""
        now = self.now
        while self.next_alarm <= now:
            action = min(self._alarms, key=self._alarms.__getitem__)
            self.now = self.next_alarm
            self.cancel(action)
            action()
        self.now = now
