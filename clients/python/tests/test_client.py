import socket
from datetime import UTC, datetime

import pytest

from fleetmem import Fleetmem, FleetmemError, shapes


def shaped(value, shape):
    assert shape.__required_keys__ <= value.keys()
    return value


def refusal(call):
    with pytest.raises(FleetmemError) as raised:
        call()
    return raised.value


def test_a_memory_from_remember_to_forget(client):
    options = {"subject": "staging", "tags": ["net"], "at": datetime(2026, 3, 14, tzinfo=UTC), "key": "k"}
    saved = shaped(client.remember("Deploys need the VPN.", **options), shapes.Written)
    assert client.remember("Deploys need the VPN.", **options) == {**saved, "created": False}

    recall = shaped(client.recall("why did the deploy fail?", tag="net"), shapes.Recall)
    shaped(recall["freshness"], shapes.Freshness)
    found = shaped(recall["results"][0], shapes.Recalled)
    assert (found["id"], found["agent"], found["at"]) == (saved["id"], "py", "2026-03-14T00:00:00.000Z")

    client.using(session="run-2").revise(saved["id"], "Deploys need the proxy.", base=saved["version"])
    assert shaped(client.get(saved["id"]), shapes.Memory)["text"] == "Deploys need the proxy."
    stale = refusal(lambda: client.revise(saved["id"], "Other.", base=saved["version"]))
    assert (stale.code, stale.details["text"]) == ("stale_base", "Deploys need the proxy.")

    shaped(client.forget(saved["id"]), shapes.Forgotten)
    assert shaped(client.list(), shapes.Page)["total"] == 0


def test_a_client_confined_to_one_subject(client):
    other = client.remember("Has a zebra allergy, says Okafor.", subject="bob")
    zoe = client.using(about="Zoë 李").using(session="run-2")
    zoe.remember("Has a zebra allergy.")
    assert [found["subject"] for found in zoe.recall("zebra")["results"]] == ["Zoë 李"]
    assert refusal(lambda: zoe.get(other["id"])).code == "not_found"
    assert refusal(lambda: zoe.call("status")).code == "forbidden"
    assert refusal(lambda: zoe.using(about="bob")).code == "forbidden"
    for blank in [None, "", " "]:
        assert refusal(lambda blank=blank: client.using(about=blank)).code == "identity_required"
    assert client.list()["total"] == 2


def test_documents_and_decisions(client):
    client.call("stateInit", governor="py")
    saved = shaped(client.state_write("plans/now.md", "Ship."), shapes.SavedDocument)
    client.state_write("plans/now.md", "Test.", base=saved["version"])
    [document] = shaped(client.state_read("plans/now.md"), shapes.Documents)["documents"]
    assert shaped(document, shapes.Document)["text"] == "Test."

    first = shaped(client.decide("Use SQLite", rationale="One file", alternatives=["Redis"]), shapes.SavedDecision)
    second = client.decide("Use PostgreSQL", rationale="Many writers", supersedes=[first["id"]])
    found = shaped(client.decisions("SQLite"), shapes.Decisions)["results"]
    assert [shaped(one, shapes.Decision)["supersededBy"] for one in found if one["id"] == first["id"]] == [second["id"]]


def test_a_task_has_one_holder_from_claim_to_result(client):
    first = shaped(client.task_add("Build the image", for_agent="py", tags=["ci"], priority=2), shapes.Saved)["id"]
    second = client.task_add("Deploy it", after=[first])["id"]
    assert [task["id"] for task in shaped(client.task_list(ready=True), shapes.Tasks)["results"]] == [first]

    claim = shaped(client.task_claim(tag="ci", lease="1m"), shapes.Claim)
    assert (shaped(claim["task"], shapes.Task)["id"], claim["task"]["for"]) == (first, "py")
    rival = client.using(session="run-2")
    taken = refusal(lambda: rival.task_claim(first))
    assert (taken.code, shaped(taken.details["holder"], shapes.Holder)["session"]) == ("already_claimed", "run-1")
    assert refusal(lambda: rival.task_done(first)).code == "lease_lost"
    assert rival.task_claim()["task"] is None
    assert shaped(client.task_renew(first), shapes.Renewed)["fence"] == claim["fence"]
    [agent] = shaped(client.who(), shapes.Agents)["results"]
    assert shaped(shaped(agent, shapes.ActiveAgent)["tasks"][0], shapes.HeldTask)["id"] == first

    learnt = {"memories": [{"text": "The image needs 2 GB.", "subject": "ci"}]}
    shaped(client.task_done(first, "Built.", write_back=learnt), shapes.Finished)
    assert (client.task_get(first)["result"], client.list(kind="memory")["total"]) == ("Built.", 1)

    released = client.task_claim(second)["fence"]
    shaped(client.task_release(second), shapes.Changed)
    assert rival.task_claim()["fence"] > released
    shaped(rival.task_fail(second, "No VPN."), shapes.Saved)
    assert refusal(lambda: client.task_cancel(second, "Not needed.")).code == "task_closed"


def test_a_message_ends_a_wait_and_leaves_the_inbox(client):
    quiet = shaped(client.wait(timeout="1s"), shapes.Events)
    assert quiet["events"] == []
    asked = shaped(client.send("Which region?", to="py", needs_reply=True), shapes.Saved)["id"]
    [event] = client.wait(after=quiet["cursor"])["events"]
    assert (shaped(event, shapes.Event)["id"], event["needsReply"]) == (asked, True)

    reply = client.send("Frankfurt.", reply_to=asked)["id"]
    [message] = shaped(client.inbox(), shapes.Inbox)["results"]
    assert (shaped(message, shapes.Message)["from"], message["replyTo"]) == ("py", asked)
    assert shaped(client.inbox_ack(reply), shapes.Acknowledged)["ids"] == [reply]
    assert (client.inbox()["total"], client.inbox(all=True)["total"]) == (0, 2)


def test_episodes_make_up_sessions(client):
    episode = {"kind": "memory", "id": "e" * 32, "episode": True, "subject": "shop", "text": "Asked: Where were we?"}
    client.call("import", records=[episode])
    assert [one["summary"] for one in client.sessions()["results"]] == ["Asked: Where were we?"]
    assert client.list(kind="episode")["results"][0]["episode"]


def test_each_failure_has_a_code(client, server):
    assert refusal(lambda: client.remember("No subject.")).code == "identity_required"
    assert refusal(lambda: client.remember("x", subject="y", meta={"n": float("nan")})).code == "invalid_input"
    assert refusal(lambda: Fleetmem(server.url)).code == "unauthenticated"
    with Fleetmem(server.url, "wrong", workspace="w") as stranger:
        assert refusal(stranger.list).code == "unauthenticated"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with Fleetmem(f"http://127.0.0.1:{closed.getsockname()[1]}", server.token) as lost:
            assert refusal(lost.list).code == "peer_unreachable"
