"""The floor: a bare FastAPI endpoint that echoes its JSON, on the service's own uvicorn settings."""

import gc
import socket
from typing import Any

import uvicorn
from fastapi import FastAPI

from fleetserver.serve import UVICORN_OPTIONS

app = FastAPI()


@app.post("/{path:path}")
async def echo(body: dict[str, Any]) -> dict[str, Any]:
    return body


if __name__ == "__main__":
    with socket.create_server(("127.0.0.1", 0)) as listener:
        print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
        gc.freeze()
        uvicorn.Server(uvicorn.Config(app, **UVICORN_OPTIONS)).run([listener])
