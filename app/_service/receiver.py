"""The service's two routes: the webhook of each project, and its health."""

import secrets
from collections.abc import Mapping

from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from annograde.connectors.label_studio import SECRET_HEADER

from .follower import Follower

MAX_BODY_BYTES = 1 << 20


def receiver(followers: Mapping[int, Follower]) -> Starlette:
    async def webhook(request: Request) -> Response:
        follower = followers.get(request.path_params["project"])
        given = request.headers.get(SECRET_HEADER, "").encode()
        if not (follower and follower.secret):
            return Response(status_code=404)
        if not secrets.compare_digest(given, follower.secret.encode()):
            return Response(status_code=401)
        follower.nudge()
        return Response(status_code=202 if await _drained(request) else 413)

    async def health(request: Request) -> Response:
        projects = [follower.health() for follower in followers.values()]
        failing = any(project["error"] for project in projects)
        body = {"status": "failing" if failing else "ok", "projects": projects}
        return JSONResponse(body, 503 if failing else 200)

    return Starlette(
        routes=[
            Route("/webhook/{project:int}", webhook, methods=["POST"]),
            Route("/health", health),
        ]
    )


async def _drained(request: Request) -> bool:
    """Discard the body, which is not trusted, and say whether it was whole and within bounds."""
    size = 0
    try:
        async for chunk in request.stream():
            size += len(chunk)
            if size > MAX_BODY_BYTES:
                return False
    except ClientDisconnect:
        return False
    return True
