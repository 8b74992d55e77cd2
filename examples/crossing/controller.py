"""Closes the crossing for each train, and opens it again."""

import asyncio

import tioco

WARNING_SECONDS = 3.05


async def until(name: str, *args: object) -> None:
    while await tioco.receive() != (name, list(args)):
        pass


async def main() -> None:
    while True:
        await until("report", "Occupied")
        tioco.emit("warn", True)
        await until("lit")
        await asyncio.sleep(WARNING_SECONDS)
        tioco.emit("lower")
        await until("down")

        await until("report", "Clear")
        tioco.emit("raise")
        await until("up")
        tioco.emit("warn", False)
        await until("dark")


tioco.run(main())
