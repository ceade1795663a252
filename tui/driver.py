"""Textual's POSIX driver looks for input ten times a second. This one sleeps until there is some."""

import os
import select
from codecs import getincrementaldecoder
from functools import cached_property

from textual._xterm_parser import XTermParser
from textual.constants import ESCAPE_DELAY
from textual.drivers.linux_driver import LinuxDriver

_TICKS_AFTER_INPUT = 3  # only the time that passes tells the escape key from the start of a sequence


class SleepingDriver(LinuxDriver):
    @cached_property
    def _stop_pipe(self) -> tuple[int, int]:
        return os.pipe()

    def start_application_mode(self) -> None:
        while select.select([self._stop_pipe[0]], [], [], 0)[0]:
            os.read(self._stop_pipe[0], 64)
        super().start_application_mode()  # type: ignore[no-untyped-call]

    def disable_input(self) -> None:
        os.write(self._stop_pipe[1], b".")
        super().disable_input()

    def run_input_thread(self) -> None:
        parser, decode = XTermParser(self._debug), getincrementaldecoder("utf-8")("replace").decode
        stop, ticks = self._stop_pipe[0], 0
        while stop not in (ready := select.select([self.fileno, stop], [], [], ESCAPE_DELAY / 2 if ticks else None)[0]):
            ticks = _TICKS_AFTER_INPUT if ready else ticks - 1
            data = os.read(self.fileno, 4096) if ready else b""
            if ready and not data:  # the terminal has gone
                self._app.call_later(self._app.exit)
                return
            text = decode(data)
            for event in (*(parser.feed(text) if text else ()), *parser.tick()):
                self.process_message(event)
