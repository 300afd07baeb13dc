"""The webhook by which a project tells the service that something has changed."""

import secrets
from dataclasses import dataclass
from typing import Any

from ._server import RefusalError, Server

SECRET_HEADER = "X-Annograde-Secret"

_ACTIONS = (
    *("ANNOTATION_CREATED", "ANNOTATIONS_CREATED", "ANNOTATION_UPDATED", "ANNOTATIONS_DELETED"),
    *("TASKS_CREATED", "PROJECT_UPDATED"),
)


@dataclass(frozen=True, slots=True)
class Webhook:
    """A project has at most one of ours. It is known by its header, which also keeps its secret."""

    server: Server
    project: int

    def register(self, url: str) -> str | None:
        """Point the webhook at `url` and return its secret, or None if the server refuses."""
        ours = self._ours()
        secret = ours[0].headers[SECRET_HEADER] if ours else secrets.token_urlsafe(32)
        settings = {"url": url, "headers": {SECRET_HEADER: secret}, **self._settings(active=True)}
        try:
            if ours:
                self.server.sdk.webhooks.update(ours[0].id, **settings)
            else:
                self.server.sdk.webhooks.create(project=self.project, **settings)
        except RefusalError as error:
            if error.status not in (400, 403):
                raise
            return None
        return str(secret)

    def pause(self) -> None:
        """Switch it off, since annotators wait up to a second for a receiver that is gone."""
        for hook in self._ours():
            self.server.sdk.webhooks.update(hook.id, **self._settings(active=False))

    def remove(self) -> None:
        for hook in self._ours():
            self.server.sdk.webhooks.delete(hook.id)

    def _ours(self) -> list[Any]:
        hooks = self.server.sdk.webhooks.list(project=str(self.project))
        return [
            h for h in hooks if h.project == self.project and SECRET_HEADER in (h.headers or {})
        ]

    @staticmethod
    def _settings(*, active: bool) -> dict[str, Any]:
        # An update that leaves out the actions empties them. Payloads are not trusted, and hold
        # the project's own token, so none is asked for.
        return {
            "is_active": active,
            "actions": list(_ACTIONS),
            "send_for_all_actions": False,
            "send_payload": False,
        }
