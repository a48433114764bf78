import asyncio
import inspect
import socket
import threading

import pytest

from fleetmem import AsyncFleetmem, Fleetmem, FleetmemError
from fleetmem.langgraph import FleetmemStore


def public(client_class):
    return {name for name in dir(client_class) if not name.startswith("_")}


@pytest.fixture
def memory(server, client):
    return AsyncFleetmem(server.url, server.token, workspace=client.workspace, session="run-2")


def test_both_clients_have_the_same_names():
    assert public(AsyncFleetmem) == public(Fleetmem)


@pytest.mark.parametrize("name", sorted(public(Fleetmem) - {"about", "using", "call", "close"}))
def test_a_method_makes_the_same_call_on_both_clients(name, client, memory):
    async def echo(operation, /, **fields):
        return operation, fields

    client.call, memory.call = lambda operation, /, **fields: (operation, fields), echo
    blocking, awaited = getattr(client, name), getattr(memory, name)
    parameters = inspect.signature(blocking).parameters.values()
    given = {one.name: one.name for one in parameters if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)}
    assert inspect.iscoroutinefunction(awaited)
    assert inspect.signature(awaited) == inspect.signature(blocking)
    assert asyncio.run(awaited(**given)) == blocking(**given)


def test_concurrent_tasks_each_keep_to_their_subject(memory, client):
    async def chat(name):
        user = memory.using(about=name)
        await user.remember(f"{name} likes tea.")
        return [found["text"] for found in (await user.recall("tea"))["results"]]

    async def main():
        async with memory:
            return await asyncio.gather(*map(chat, names))

    names = [f"user-{n}" for n in range(8)]
    assert asyncio.run(main()) == [[f"{name} likes tea."] for name in names]
    assert client.list()["total"] == 8
    with pytest.raises(RuntimeError, match="closed"):
        asyncio.run(memory.list())


def test_a_wait_leaves_the_loop_free_and_can_be_cancelled(memory):
    async def main():
        async with memory:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(memory.wait(timeout="30s"), 0.2)
            quiet = await memory.wait(timeout="1s")
            waiting = asyncio.create_task(memory.wait(after=quiet["cursor"]))
            sent = await memory.send("Ready.", to="py")
            assert [event["id"] for event in (await waiting)["events"]] == [sent["id"]]

    asyncio.run(main())


def test_each_failure_has_a_code(memory, server):
    async def fail(client):
        async with client:
            await client.remember("No subject.")

    with pytest.raises(FleetmemError, match="identity_required"):
        asyncio.run(fail(memory))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        lost = AsyncFleetmem(f"http://127.0.0.1:{silent.getsockname()[1]}", server.token, timeout=0.1)
        with pytest.raises(FleetmemError, match=r"peer_unreachable.*Timeout"):
            asyncio.run(fail(lost))
    with pytest.raises(FleetmemError, match="Pass a Fleetmem"):
        FleetmemStore(memory)


def test_the_store_makes_no_call_on_the_event_loop(client):
    call, threads = client.call, set()

    def traced(operation, /, **fields):
        threads.add(threading.current_thread())
        return call(operation, **fields)

    async def main(store):
        await store.aput(("a",), "k", {"note": "tea"})
        assert (await store.aget(("a",), "k")).value == {"note": "tea"}
        assert [item.key for item in await store.asearch(("a",), query="tea")] == ["k"]
        assert await store.alist_namespaces() == [("a",)]
        await store.adelete(("a",), "k")

    client.call = traced
    asyncio.run(main(FleetmemStore(client)))
    assert threads
    assert threading.current_thread() not in threads
