import asyncio
import json
import random
import subprocess
from typing import TypedDict

import pytest
from langgraph.config import get_store
from langgraph.graph import START, StateGraph
from langgraph.store.base import GetOp, Item, ListNamespacesOp, MatchCondition, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore

from fleetmem.langgraph import FleetmemStore


class Chat(TypedDict, total=False):
    said: str
    known: list[str]


def test_a_confined_store_keeps_to_its_subject(client):
    ann, bob = (FleetmemStore(client.using(about=name)) for name in ["ann", "bob"])
    ann.put(("prefs",), "tea", {"kind": "green"})
    assert (ann.get(("prefs",), "tea").value, bob.get(("prefs",), "tea")) == ({"kind": "green"}, None)


def test_a_graph_recalls_what_an_earlier_run_stored(client):
    async def chat(state):
        found = await get_store().asearch(("users", "dana"), query=state["said"], limit=1)
        await get_store().aput(("users", "dana"), state["said"][:6], {"note": state["said"]})
        return {"known": [item.value["note"] for item in found]}

    graph = StateGraph(Chat).add_node(chat).add_edge(START, "chat").compile(store=FleetmemStore(client))
    for said in ["My bike is red.", "I am allergic to peanuts.", "Any peanuts in this?"]:
        state = asyncio.run(graph.ainvoke({"said": said}))
    assert state["known"] == ["I am allergic to peanuts."]


def timeless(result):
    if isinstance(result, list):
        return [timeless(one) for one in result]
    return (result.namespace, result.key, result.value) if isinstance(result, Item) else result


@pytest.mark.parametrize("seed", range(3))
def test_it_answers_as_the_in_memory_store_does(client, seed):
    rng = random.Random(seed)
    labels = ["user1", "user10", "user", "A, b", " é"]
    ours, theirs = FleetmemStore(client), InMemoryStore()
    for _ in range(80):
        namespace, key = tuple(rng.choices(labels, k=rng.randint(1, 2))), rng.choice(["k", "K", "a.b"])
        n, page = rng.randrange(4), {"limit": rng.randint(1, 5), "offset": rng.randrange(2)}
        operator = rng.choice(["$eq", "$ne", "$gt", "$gte", "$lt", "$lte"])
        wanted = rng.choice([None, {"n": n}, {"n": {operator: n}}, {"in": {"n": n}}])
        condition = MatchCondition(rng.choice(["prefix", "suffix"]), tuple(rng.choices([*labels, "*"])))
        put = PutOp(namespace, key, {"n": n, "in": {"n": 3 - n}, "big": 2**70})
        search = SearchOp(namespace[: rng.randrange(2)], wanted, **page)
        listing = ListNamespacesOp((condition,), rng.choice([None, 1]), **page)
        # InMemoryStore lists a namespace that a get has only looked into, so gets keep to those that exist.
        get = GetOp(rng.choice(theirs.list_namespaces()), key) if theirs.list_namespaces() else put
        op = rng.choice([put, put, get, search, listing])
        assert timeless(ours.batch([op])) == timeless(theirs.batch([op])), op


def test_delete_membership_and_indexed_fields(client):
    store = FleetmemStore(client)
    store.put(("a",), "hidden", {"title": "tea", "body": "pizza"}, index=["title"])
    store.put(("a",), "shown", {"title": "food", "body": "pizza"})
    found = store.search(("a",), query="pizza")
    assert [(item.key, item.score is not None) for item in found] == [("shown", True), ("hidden", False)]
    assert [item.key for item in store.search(("a",), filter={"title": {"$in": ["tea"]}})] == ["hidden"]
    assert [item.key for item in store.search(("a",), filter={"title": {"$nin": ["tea"]}})] == ["shown"]
    store.delete(("a",), "shown")
    assert store.get(("a",), "shown") is None


def test_the_javascript_store_shares_its_items(client, server):
    store = FleetmemStore(client)
    store.put(("users", "Zoë"), "clé", {"from": "python"})
    script = """
      const [dist, url, token, workspace] = process.argv.slice(1);
      const [{ open }, { FleetmemStore }] = [await import(`${dist}/index.js`), await import(`${dist}/langgraph.js`)];
      const node = await open({ url, token });
      const store = new FleetmemStore(node.as({ workspace, session: "js" }));
      console.log(JSON.stringify((await store.search(["users", "Zoë"])).map((item) => item.value)));
      await store.put(["users", "Zoë"], "clé", { from: "javascript" });
      await node.close();
    """
    args = [server.dist.as_uri(), server.url, server.token, client.workspace]
    assert json.loads(subprocess.check_output(["node", "--input-type=module", "-e", script, *args])) == [
        {"from": "python"}
    ]
    assert store.get(("users", "Zoë"), "clé").value == {"from": "javascript"}
    assert client.list()["total"] == 1
