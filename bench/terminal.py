"""A full-screen program on a pseudo-terminal. libvterm is quick enough to emulate each read as it comes."""
import ctypes
import fcntl
import os
import re
import select
import struct
import subprocess
import termios
from collections.abc import Callable, Sequence

from programs import PATIENCE_S, Cost, Environment, Failure, cpu_of, memory_of, now

LINES, COLUMNS = 48, 160
DOWN, ENTER, ESCAPE, ERASE_LINE = "\x1bOB", "\r", "\x1b", "\x15"

vterm = ctypes.CDLL("libvterm.so.0")
vterm.vterm_new.restype = vterm.vterm_obtain_screen.restype = ctypes.c_void_p


class Rectangle(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int) for name in ("top", "bottom", "left", "right")]


class Terminal:
    def __init__(self, command: Sequence[str], env: Environment) -> None:
        self.emulator = ctypes.c_void_p(vterm.vterm_new(LINES, COLUMNS))
        vterm.vterm_set_utf8(self.emulator, 1)
        self.screen = ctypes.c_void_p(vterm.vterm_obtain_screen(self.emulator))
        vterm.vterm_screen_reset(self.screen, 1)
        self.buffer = ctypes.create_string_buffer(4 * LINES * COLUMNS)
        self.fd, inner = os.openpty()
        fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("4H", LINES, COLUMNS, 0, 0))
        self.received = 0  # bytes
        self.started = self.last_read = now()
        self.child = subprocess.Popen(["setsid", "--ctty", *command], env=env, stdin=inner, stdout=inner, stderr=inner)
        os.close(inner)

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        self.child.terminate()
        os.close(self.fd)
        self.child.wait()
        vterm.vterm_free(self.emulator)

    def text(self) -> str:
        length = vterm.vterm_screen_get_text(self.screen, self.buffer, ctypes.c_size_t(len(self.buffer)),
                                             Rectangle(0, LINES, 0, COLUMNS))
        return self.buffer.raw[:length].decode(errors="replace")

    def read(self, timeout: float) -> bool:
        if not select.select([self.fd], [], [], max(timeout, 0))[0]:
            return False
        self.last_read = now()
        try:
            data = os.read(self.fd, 1 << 16)
        except OSError:
            raise Failure("the console exited, leaving:\n" + self.text()) from None
        self.received += len(data)
        vterm.vterm_input_write(self.emulator, data, ctypes.c_size_t(len(data)))
        # A program may wait for the answer to a question about its terminal.
        if length := vterm.vterm_output_read(self.emulator, self.buffer, ctypes.c_size_t(len(self.buffer))):
            os.write(self.fd, self.buffer.raw[:length])
        return True

    def until(self, test: Callable[[str], object], what: str, timeout: float = PATIENCE_S / 5) -> float:
        """When the read came that made the screen pass the test."""
        deadline = now() + timeout
        while not test(self.text()):
            if now() > deadline or not self.read(deadline - now()):
                raise Failure(f"the console never showed {what}:\n{self.text()}")
        return self.last_read

    def shows(self, pattern: str) -> float:
        return self.until(re.compile(pattern, re.MULTILINE).search, pattern)

    def watch(self, seconds: float) -> None:
        deadline = now() + seconds
        while now() < deadline:
            self.read(deadline - now())

    def settle(self, quiet: float) -> None:
        while self.read(quiet):
            pass

    def press(self, keys: str) -> float:
        sent = now()
        os.write(self.fd, keys.encode())
        return sent

    def cpu(self) -> float:
        return cpu_of(self.child.pid)

    def opening(self, pattern: str) -> Cost:
        """From the start until the screen shows this."""
        return Cost(self.shows(pattern) - self.started, self.cpu(), memory_of(self.child.pid))

    def answer(self, keys: str, pattern: str) -> Cost:
        """From these keys until the screen shows this, which it must not show already."""
        self.settle(.2)
        if re.search(pattern, self.text(), re.MULTILINE):
            raise Failure(f"the console already shows {pattern}:\n{self.text()}")
        cpu, sent = self.cpu(), self.press(keys)
        return Cost(self.shows(pattern) - sent, self.cpu() - cpu, memory_of(self.child.pid))

    def select(self, name: str) -> None:
        """In slipway's list, filters down to that row."""
        self.press(f"/{ERASE_LINE}{name}{ENTER}")
        self.shows(rf"▸.*\b{name} ")

    def agree(self) -> None:
        """In slipway's question, moves to the yes. Enter is then the answer."""
        self.shows("▸ No")
        self.settle(.5)  # a question that has just appeared ignores keys
        self.press(DOWN)
        self.shows("▸ Yes")

    def back_to(self, pattern: str) -> None:
        self.press(ESCAPE)
        self.watch(.2)
        self.shows(pattern)
