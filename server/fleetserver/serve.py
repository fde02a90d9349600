"""Running the service on uvicorn until it is told to stop."""

import gc
import signal
import socket
import sys
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import uvicorn
from threadpoolctl import threadpool_limits

from fleetmodel.extras import needs_extra
from fleetserver.app import create_app
from fleetserver.logs import log, start_logging
from fleetserver.open_files import allow_open_files
from fleetserver.service import Service
from fleetserver.settings import Settings

UVICORN_OPTIONS: dict[str, Any] = {
    "log_config": None,
    "access_log": False,
    "server_header": False,
    "ws": "none",
    "backlog": 4096,
    "timeout_keep_alive": 75,  # longer than a device's pause, and than a proxy's usual 60 seconds
    "timeout_graceful_shutdown": 10,
}


def serve(settings: Settings, ready: Callable[[str], None]) -> None:
    """Calls `ready` with the URL once connections are accepted. SIGTERM and SIGINT end it in good order."""
    if settings.dask_scheduler and not find_spec("distributed"):
        with needs_extra("dask", "A Dask scheduler"):
            import distributed  # noqa: F401
    with _listen(settings) as listener:
        start_logging(settings.log_level)
        config = uvicorn.Config(
            create_app(Service(settings)),
            ssl_certfile=settings.tls_certificate,
            ssl_keyfile=settings.tls_key,
            **UVICORN_OPTIONS,
        )
        try:
            config.load()
        except OSError as error:
            raise ValueError(
                f"cannot use the TLS certificate {settings.tls_certificate} with its key: {error}"
            ) from None
        server = uvicorn.Server(config)
        for number in (signal.SIGINT, signal.SIGTERM):  # uvicorn raises the signal again once it has stopped
            signal.signal(number, server.handle_exit)
        _tune()
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        url = f"{'https' if settings.tls_certificate else 'http'}://{host}:{listener.getsockname()[1]}"
        log("listening", url=url)
        ready(url)
        server.run([listener])


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=4096)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise OSError(
            f"cannot listen on {settings.host}, port {settings.port}: {cause}. Try --port or --host"
        ) from None


def _tune() -> None:
    threadpool_limits(1)  # small matrices are slower on several threads
    sys.setswitchinterval(0.001)  # a commit takes the interpreter's lock many times, and must not wait long for it
    gc.freeze()  # a full collection would otherwise walk every module, and stall all requests
    gc.set_threshold(20_000, 20, 50)  # and every open connection
    allow_open_files()  # each device holds a connection
