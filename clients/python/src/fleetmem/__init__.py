"""Shared memory for fleets of AI agents: a client for the HTTP API of `fleetmem serve`."""

from fleetmem.async_client import AsyncFleetmem
from fleetmem.client import Fleetmem
from fleetmem.errors import FleetmemError
from fleetmem.shapes import Decision, Document, Memory, Message, Recalled, Task, Written

__all__ = [
    "AsyncFleetmem",
    "Decision",
    "Document",
    "Fleetmem",
    "FleetmemError",
    "Memory",
    "Message",
    "Recalled",
    "Task",
    "Written",
]
