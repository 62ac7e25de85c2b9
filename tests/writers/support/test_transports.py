import asyncio
from concurrent.futures import ThreadPoolExecutor

from storyproof.writers.support.transports import asgi_transport


def test_requests_from_several_threads_are_served_at_the_same_time():
    arrived, all_there = [], asyncio.Event()

    async def app(scope, receive, send):
        if scope["type"] == "http":
            arrived.append(scope["path"])
            if len(arrived) == 4:
                all_there.set()
            await asyncio.wait_for(all_there.wait(), 30)
            await send({"type": "http.response.start", "status": 200})
            await send({"type": "http.response.body", "body": scope["path"].encode()})

    with asgi_transport(app, lambda: asyncio.sleep(0)) as send, ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda path: send("GET", path, [], b""), ["/a", "/b", "/c", "/d"]))
    assert [body for _, _, body in answers] == [b"/a", b"/b", b"/c", b"/d"]
