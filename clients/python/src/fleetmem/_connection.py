"""What the blocking and the async client share: an identity, and how calls and answers look on the wire."""

import copy
import os
import unicodedata
from ssl import SSLContext
from types import EllipsisType
from typing import Any, Generic, Self, TypeVar
from uuid import UUID

import httpx

from fleetmem._values import plain, to_json
from fleetmem.errors import FleetmemError
from fleetmem.shapes import Name

Http = TypeVar("Http", httpx.Client, httpx.AsyncClient)


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _confined(held: str | None, asked: object) -> str | None:
    """`...` stands for no argument, since None is most often a user id that is missing."""
    if asked is ...:
        return held
    if asked is not None and not isinstance(asked, str | UUID):
        hint = "Give the subject's name or id as text."
        raise FleetmemError("invalid_input", '"about" must be a string or a UUID.', hint)
    about = unicodedata.normalize("NFC", plain(asked or "").strip())
    if not about:
        hint = "Give the subject to confine the client to. To reach every subject, leave it out altogether."
        raise FleetmemError("identity_required", f'"about" is {asked!r}, which names no subject.', hint)
    if held is not None and about != held:
        raise FleetmemError("forbidden", f'This client is confined to the subject "{held}".', "Use that subject.")
    return about


class Connection(Generic[Http]):
    _http_class: type[Http]
    _http: Http

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        workspace: str | None = None,
        session: Name | None = None,
        about: Name | EllipsisType = ...,
        timeout: float = 120,
        verify: SSLContext | bool = True,
    ) -> None:
        """What is left out comes from FLEETMEM_URL, FLEETMEM_TOKEN, FLEETMEM_WORKSPACE and FLEETMEM_SESSION."""
        url = url or os.environ.get("FLEETMEM_URL") or "http://127.0.0.1:7440"
        token = (token or os.environ.get("FLEETMEM_TOKEN", "")).strip()
        if not token or not token.isascii() or not token.isprintable():
            hint = "Pass one that `fleetmem token create` made, or set FLEETMEM_TOKEN."
            raise FleetmemError("unauthenticated", "The API needs a token.", hint)
        self.workspace = os.environ.get("FLEETMEM_WORKSPACE") if workspace is None else workspace
        self.session: str | None = os.environ.get("FLEETMEM_SESSION") if session is None else plain(session)
        self._about = _confined(None, about)
        headers = {"authorization": f"Bearer {token}", "content-type": "application/json"}
        self._http = self._http_class(base_url=url, headers=headers, timeout=timeout, verify=verify)

    @property
    def about(self) -> str | None:
        """The subject that this client is confined to."""
        return self._about

    def using(
        self, *, workspace: str | None = None, session: Name | None = None, about: Name | EllipsisType = ...
    ) -> Self:
        """The same connection, in another workspace or session, or confined to the memories about one subject."""
        other = copy.copy(self)
        other._about = _confined(self._about, about)
        other.workspace = self.workspace if workspace is None else workspace
        other.session = self.session if session is None else plain(session)
        return other

    def _request(self, operation: str, fields: dict[str, Any]) -> httpx.Request:
        # Every release's server honours a scope in the body. That of 0.1 ignores the Fleetmem-About header.
        scope = None if self._about is None else {"workspaces": None, "about": self._about}
        caller = _given({"workspace": self.workspace, "session": self.session, "scope": scope})
        body = to_json({"input": _given(fields), "caller": caller})
        return self._http.build_request("POST", f"v1/calls/{operation}", content=body)

    def _answer(self, response: httpx.Response) -> Any:
        try:
            answer = response.json()
            if response.is_success:
                return answer
            details = dict(answer["error"])
            refusal = FleetmemError(details.pop("code"), details.pop("message"), details.pop("hint"), details)
        except (ValueError, LookupError, TypeError) as error:
            raise self._unreachable(error) from error
        raise refusal

    def _unreachable(self, error: Exception) -> FleetmemError:
        # An async timeout has no message.
        message = f"No fleetmem API answered at {self._http.base_url}: {str(error) or type(error).__name__}."
        return FleetmemError("peer_unreachable", message, "Check that `fleetmem serve` runs there.")
