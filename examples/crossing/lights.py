"""Flashes two lamps in turn while the road is warned."""

import asyncio
import itertools

import tioco


async def flash() -> None:
    for lamp in itertools.cycle(["Left", "Right"]):
        await asyncio.sleep(1)
        tioco.emit("flash", lamp)


async def main() -> None:
    while True:
        await tioco.receive()
        tioco.emit("lit")
        flashing = asyncio.create_task(flash())
        await tioco.receive()
        flashing.cancel()
        tioco.emit("dark")


tioco.run(main())
