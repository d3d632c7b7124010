"""The web server. It listens on loopback, and only its own page can ask it for a run."""

import contextlib
import secrets
import socket
import threading
from collections.abc import Awaitable, Callable

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import HTMLResponse, JSONResponse

from qlearn.errors import QlearnError
from qlearn.explaining import document
from qlearn.explaining.live.experiment import Experiment
from qlearn.explaining.live.workbench import Workbench, describe_faults
from qlearn.explaining.page import check_language

LOOPBACK = "127.0.0.1"
MAX_REQUEST_BYTES = 8192
_PAGE_HEADERS = {"Content-Security-Policy": "frame-ancestors 'none'", "Cache-Control": "no-store"}


def _refusal(status: int, reason: str) -> JSONResponse:
    return JSONResponse({"detail": reason}, status)


def _objection(request: Request, token: str) -> JSONResponse | None:
    """Judged by the headers, before the body is read. No other site can read the token."""
    headers, own_origin = request.headers, f"http://{request.headers['host']}"
    has_token = secrets.compare_digest(headers.get("x-qlearn-token", "").encode(), token.encode())
    if not has_token or headers.get("origin", own_origin) != own_origin:
        return _refusal(403, "Only this server's own page may ask for a run. Reload it.")
    length = headers.get("content-length", "")
    if "transfer-encoding" in headers or not length.isdecimal() or int(length) > MAX_REQUEST_BYTES:
        return _refusal(413, f"A request states its length, of at most {MAX_REQUEST_BYTES} bytes.")
    return None


def create_app(workbench: Workbench, language: str | None = None) -> FastAPI:
    """Makes the first run, so that bad settings are refused before anything is served."""
    check_language(language)
    token, one_at_a_time = secrets.token_urlsafe(), threading.Lock()
    first, python = workbench.run(workbench.first)
    editor = workbench.form() | {"token": token, "python": python}
    html = document.render(first.record["problem"]["name"], first.packed, language, editor)
    app = FastAPI(openapi_url=None)

    @app.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        objection = None if request.method == "GET" else _objection(request, token)
        return objection or await answer(request)

    # Another site's name may resolve to loopback, and would then count as the page's own origin.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=[LOOPBACK, "localhost"])

    @app.exception_handler(RequestValidationError)
    def invalid(request: Request, error: RequestValidationError) -> Response:
        return _refusal(422, describe_faults(error.errors()))

    @app.exception_handler(QlearnError)
    def unanswerable(request: Request, error: QlearnError) -> Response:
        return _refusal(422, str(error))

    @app.get("/")
    def page() -> Response:
        return HTMLResponse(html, headers=_PAGE_HEADERS)

    @app.post("/run")
    def run(experiment: Experiment) -> dict[str, str]:
        with one_at_a_time:
            page, python = workbench.run(experiment)
            return {"record": page.packed, "python": python}

    return app


def serve(app: FastAPI, port: int, announce: Callable[[str], None]) -> None:
    """Until Ctrl-C. Port 0 is any free one."""
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise QlearnError(f"Cannot listen on port {port}: {error.strerror}.") from None
    with listener, contextlib.suppress(KeyboardInterrupt):
        announce(f"http://{LOOPBACK}:{listener.getsockname()[1]}/")
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
