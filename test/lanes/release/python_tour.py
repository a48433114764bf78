"""Prints the public names of whichever client is on PYTHONPATH, and what each of its methods answers."""

import importlib
import inspect
import json
import pkgutil

import fleetmem
from fleetmem import Fleetmem, FleetmemError
from fleetmem.langgraph import FleetmemStore


def parameters_of(function):
    """A parameter that can be given by position must keep its position."""
    described = {}
    for position, one in enumerate(inspect.signature(function).parameters.values()):
        is_needed = one.default is one.empty and one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
        described[one.name if one.kind in (one.KEYWORD_ONLY, one.VAR_KEYWORD) else f"{position}:{one.name}"] = is_needed
    return described


def public_names():
    """Each name, and for a parameter whether it is required."""
    names = {f"fleetmem.{name}": False for name in fleetmem.__all__ if hasattr(fleetmem, name)}
    for found in pkgutil.iter_modules(fleetmem.__path__):
        if found.name.startswith("_"):
            continue
        module = importlib.import_module(f"fleetmem.{found.name}")
        for name, value in vars(module).items():
            if name.startswith("_") or getattr(value, "__module__", None) != module.__name__:
                continue
            names[name] = False
            names |= {f"{name}[{field}]": False for field in getattr(value, "__annotations__", {})}
            for member, function in inspect.getmembers(value, inspect.isfunction):
                if not member.startswith("_") or member.endswith("__"):
                    names[f"{name}.{member}"] = False
                    names |= {f"{name}.{member}({key})": needed for key, needed in parameters_of(function).items()}
    return names


def tour():
    answers = []

    def call(method, *args, **options):
        answer = getattr(client, method)(*args, **options)
        answers.append([f"Fleetmem.{method}", None if isinstance(answer, Fleetmem) else answer])
        return answer

    with Fleetmem(workspace="elsewhere", session="tour", timeout=60) as client:
        client = call("using", workspace="ops")
        saved = call("remember", "Python needs the VPN.", subject="tour", tags=["a"], pin=True, meta={"n": 1})
        call("revise", saved["id"], "Python needs a key.", base=saved["version"])
        call("get", saved["id"], fresh=True)
        call("recall", "python", limit=3, budget=2000, mode="text", also=["personal"], about="tour")
        call("list", after=call("list", limit=1)["next"])
        call("forget", saved["id"], purge=True, key="purge-1")
        call("state_write", "python.md", "Two", base=call("state_write", "python.md", "One")["version"])
        call("state_read", "python.md", "now.md")
        call("decide", "Use Python", rationale="It is there", alternatives=["Go"], supersedes=["DEC-002"])
        call("decisions", "python")
        call("call", "workspaceList")
        try:
            client.state_write("python.md", "Three", base=saved["version"])
        except FleetmemError as error:
            answers.append(["FleetmemError", vars(error)])

        store = FleetmemStore(client)
        store.put(("users", "dana"), "diet", {"note": "Allergic to peanuts."})
        answers.append(["FleetmemStore.get", store.get(("users", "dana"), "diet").dict()])
        answers.append(["FleetmemStore.search", [item.dict() for item in store.search(("users",), query="peanuts")]])
        answers.append(["FleetmemStore.list_namespaces", store.list_namespaces()])
        call("close")
    return answers


print(json.dumps({"source": fleetmem.__file__, "names": public_names(), "answers": tour()}))
