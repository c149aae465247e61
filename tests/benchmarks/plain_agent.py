"""The Faust agent that a user would write: our networks and store, but one post at a time.

It reads the topic that ADRWATCH_* names, and prints posts per CPU-second after COUNT of them.
"""

import asyncio
import os
import sys
import time

import faust

from adrwatch.config.settings import Settings
from adrwatch.core.post import decode_record
from adrwatch.pipeline.detection import load_detector
from adrwatch.store.store import Store
from support.reporting import commit_reports


async def main(count):
    settings = Settings()
    detector, store = load_detector(settings), Store(settings)
    app = faust.App(
        settings.kafka.group,
        broker=f"kafka://{settings.broker}",
        loop=asyncio.get_running_loop(),
        value_serializer="raw",
        key_serializer="raw",
        topic_allow_declare=False,
        topic_disable_leader=True,
        web_enabled=False,
    )

    @app.agent(app.topic(settings.kafka.topic))
    async def detect_posts(stream):
        async for number, value in stream.enumerate():
            if number == 0:
                start = time.process_time()
            elif number == count:
                print(count / (time.process_time() - start), flush=True)
                os._exit(0)
            post = decode_record(value)
            [verdict] = detector.detect([post])
            if verdict.adr:
                commit_reports(store, (post, verdict))

    await app.start()
    await asyncio.Future()


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1])))
