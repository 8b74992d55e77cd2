"""tioco's line protocol for asyncio programs, on the wall clock or in virtual time.

    async def main() -> None:
        while True:
            name, args = await tioco.receive()
            await asyncio.sleep(60)
            tioco.emit("done", *args)

    tioco.run(main())

Copy this file beside your program. It needs Python 3.10. License: MIT OR Apache-2.0.
"""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import enum
import heapq
import itertools
import json
import math
import os
import re
import selectors
import sys
from collections import deque
from collections.abc import Callable, Coroutine
from contextvars import Context
from datetime import timedelta
from typing import Any, NamedTuple, TextIO

__all__ = ["Action", "emit", "receive", "run"]


class Action(NamedTuple):
    """An input. Enum values are strings, and durations are seconds."""

    name: str
    args: list[Any]


def run(main: Coroutine[Any, Any, object], *, virtual: bool | None = None) -> None:
    """Runs `main` until it returns or the tester closes the input.

    Time is virtual if `virtual` says so, or else if the command line has `--virtual`.
    Meanwhile `print` goes to standard error, where it cannot pass for an output.
    """
    if virtual is None:
        virtual = "--virtual" in sys.argv[1:]
    loop = (_VirtualLoop if virtual else _WallClockLoop)(sys.stdout)
    with contextlib.redirect_stdout(sys.stderr), contextlib.closing(loop):
        loop.serve(main)


async def receive() -> Action:
    """Waits for the next input."""
    return await _running_loop().inputs.get()


def emit(name: str, *args: object) -> None:
    """Sends an output. Call it on the loop's thread."""
    values = (json.dumps(value, default=_as_json) for value in args)
    _running_loop().output(" ".join([name, *values]))


def _running_loop() -> _Loop:
    loop = asyncio.get_running_loop()
    if not isinstance(loop, _Loop):
        raise TypeError("start the program with tioco.run")
    return loop


def _as_json(value: object) -> object:
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, (set, frozenset, deque)):
        return list(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    raise TypeError(f"{value!r} cannot be a value of an action")


def _parse(line: str) -> Action:
    name, rest = re.findall(r"((?:\[.*?\]|\S)+)(.*)", line)[0]
    args = []
    while rest := rest.strip():
        word = rest.split(maxsplit=1)[0]
        if word.isidentifier() and word not in ("true", "false", "null"):
            value, end = word, len(word)
        else:
            value, end = json.JSONDecoder().raw_decode(rest)
        args.append(value)
        rest = rest[end:]
    return Action(name, args)


class _Loop(asyncio.SelectorEventLoop):
    def __init__(self, out: TextIO, selector: selectors.BaseSelector) -> None:
        super().__init__(selector)
        self.out = out
        self.inputs: asyncio.Queue[Action] = asyncio.Queue()
        self.hung_up = self.create_future()

    def output(self, line: str) -> None:
        print(line, file=self.out, flush=True)

    async def drain(self) -> None:
        """Returns when the tester has every output."""

    def serve(self, main: Coroutine[Any, Any, object]) -> None:
        task = self.create_task(main)
        either: list[asyncio.Future[Any]] = [task, self.hung_up]
        self.run_until_complete(asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED))
        others = asyncio.all_tasks(self)
        for other in others:
            other.cancel()
        if others:
            self.run_until_complete(asyncio.wait(others))
        self.run_until_complete(self.drain())
        if not task.cancelled():
            task.result()


class _WallClockLoop(_Loop):
    def __init__(self, out: TextIO) -> None:
        # Unlike epoll, poll also takes a file as standard input.
        super().__init__(out, selectors.PollSelector())
        self.partial = b""
        self.add_reader(0, self.read)

    def read(self) -> None:
        chunk = os.read(0, 1 << 16)
        if not chunk:
            self.remove_reader(0)
            self.hung_up.set_result(None)
        *lines, self.partial = (self.partial + chunk).split(b"\n")
        for line in filter(bytes.strip, lines):
            self.inputs.put_nowait(_parse(line.decode()))


class _IdleSelector(selectors.DefaultSelector):
    """Calls `on_idle` where the loop would sleep; it sleeps only if that returns false."""

    def __init__(self, on_idle: Callable[[], bool]) -> None:
        super().__init__()
        self.on_idle = on_idle

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        events = super().select(0)
        if events or timeout == 0 or self.on_idle():
            return events
        return super().select(timeout)


class _VirtualLoop(_Loop):
    """Its clock counts whole nanoseconds, and moves only while nothing can run."""

    def __init__(self, out: TextIO) -> None:
        super().__init__(out, _IdleSelector(self.step))
        self.now = 0
        self.wait: tuple[int, int] | None = None  # the start and end of the unanswered `@wait`
        self.timers: list[tuple[int, int, asyncio.TimerHandle]] = []
        self.serial = itertools.count()
        self.outputs: deque[str] = deque()
        self.jobs: set[asyncio.Future[Any]] = set()

    def time(self) -> float:
        return self.now / 1e9

    def call_at(  # type: ignore[override]
        self,
        when: float,
        callback: Callable[..., object],
        *args: Any,
        context: Context | None = None,
    ) -> asyncio.TimerHandle:
        delay = when - self.time()
        if 1e6 < when < math.inf:
            # After some weeks a float no longer holds nanoseconds, so its last digits are noise.
            delay = round(delay, 15 - len(str(int(when)))) or delay
        return self.call_later(delay, callback, *args, context=context)

    def call_later(  # type: ignore[override]
        self,
        delay: float,
        callback: Callable[..., object],
        *args: Any,
        context: Context | None = None,
    ) -> asyncio.TimerHandle:
        timer = asyncio.TimerHandle(self.time() + delay, callback, args, self, context)
        if delay != math.inf:
            # A delay too short to count must still pass, or a loop that waits for it never ends.
            due = self.now + (max(1, round(delay * 1e9)) if delay > 0 else 0)
            heapq.heappush(self.timers, (due, next(self.serial), timer))
        return timer

    def run_in_executor(  # type: ignore[override]
        self, executor: Any, func: Callable[..., Any], *args: Any
    ) -> asyncio.Future[Any]:
        job = super().run_in_executor(executor, func, *args)
        self.jobs.add(job)
        job.add_done_callback(self.jobs.discard)
        return job

    def output(self, line: str) -> None:
        self.outputs.append(line)

    async def drain(self) -> None:
        self.timers.clear()
        while self.outputs and not self.hung_up.done():
            self.step()

    def step(self) -> bool:
        """Does one thing for a loop that is idle. Work in threads takes no time."""
        if self.jobs:
            return False
        while self.timers and self.timers[0][2].cancelled():
            heapq.heappop(self.timers)
        due = self.timers[0][0] if self.timers else None
        if self.wait and self.outputs:
            super().output(f"@at {self.now - self.wait[0]} {self.outputs.popleft()}")
            self.wait = None
        elif due is not None and (self.hung_up.done() or self.wait and due <= self.wait[1]):
            self.now, _, timer = heapq.heappop(self.timers)
            self.call_soon(lambda: None if timer.cancelled() else timer._run())
        elif self.wait:
            super().output("@idle")
            self.now, self.wait = self.wait[1], None
        elif self.hung_up.done():
            return False
        else:
            self.obey(sys.stdin.buffer.readline().decode(), self.now if self.outputs else due)
        return True

    def obey(self, line: str, due: int | None) -> None:
        if not line:
            self.hung_up.set_result(None)
        elif line.startswith("@wait "):
            self.wait = (self.now, self.now + int(line[6:]))
        elif line.strip() == "@next":
            super().output("@never" if due is None else f"@in {due - self.now}")
        elif line.strip():
            self.inputs.put_nowait(_parse(line))
