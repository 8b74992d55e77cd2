"""The lamp of `lamp.tio`, as an asyncio program."""

import asyncio

import tioco


async def burn(seconds: int) -> None:
    await asyncio.sleep(seconds)
    tioco.emit("blink")
    await asyncio.sleep(0.1)
    tioco.emit("off")


async def main() -> None:
    burning: asyncio.Task[None] | None = None
    while True:
        match await tioco.receive():
            case "press", [seconds]:
                if burning is None or burning.done():
                    tioco.emit("on")
                else:
                    burning.cancel()
                burning = asyncio.create_task(burn(seconds))


tioco.run(main())
