"""Listening, and stopping."""

import logging
import os
import signal
import socket
import threading
from ipaddress import ip_address
from pathlib import Path

from ..errors import UserError, import_extra, option

logger = logging.getLogger(__name__)


def serve(
    model: str | Path,
    *,
    index: str | Path | None = None,
    topics: str | Path | None = None,
    host: str = "127.0.0.1",
    port: int = 8000,
    allow_no_key: bool = False,
    apply: bool = False,
) -> None:
    """Answer HTTP requests until Ctrl-C or SIGTERM, then finish those that were accepted.

    If the environment has KEYGEN2VEC_API_KEY, each request must send it as a bearer token.

    Args:
        model: the folder or Hub id of a model, or of its ONNX export. Or a folder from `init_triage`, which has
            its own index and topics, and a queue.
        index: an index from `build_index`, for search, matches and documents.
        topics: a saved clustering that this model made.
        host: the address to listen on.
        port: the port. 0 takes a free one.
        allow_no_key: listen beyond this machine although there is no key.
        apply: write the safe actions to a triage folder's tracker, for each ticket that a webhook names.
    """
    uvicorn, _ = (import_extra(library, "serve") for library in ("uvicorn", "fastapi"))
    from .guard import KEY_VARIABLE

    key = os.environ.get(KEY_VARIABLE, "").strip() or None
    family, address = _resolve(host, port)
    is_local = ip_address(address[0]).is_loopback
    if not (is_local or key or allow_no_key):
        raise UserError(
            f"On {host!r}, anyone who reaches this machine could use the server and change its index. "
            f"Set {KEY_VARIABLE}, or add {option('allow_no_key', True)}."
        )
    with _bound(family, address) as listener:
        from .app import create_app
        from .service import Service

        name = f"[{address[0]}]" if family == socket.AF_INET6 else address[0]
        hosts = None if key or allow_no_key else ("localhost", name, host.lower())
        app = create_app(Service(model, index, topics, apply), key, hosts)
        # An access log would hold the ids and queries in addresses.
        server = uvicorn.Server(uvicorn.Config(app, access_log=False, log_level="warning", ws="none"))
        if threading.current_thread() is threading.main_thread():
            # Uvicorn passes the signal on once it has finished, which would turn a clean stop into a kill.
            signal.signal(signal.SIGTERM, server.handle_exit)
        listener.listen()
        logger.info(f"Listening on http://{name}:{listener.getsockname()[1]}")
        server.run([listener])


def _resolve(host: str, port: int) -> tuple[socket.AddressFamily, tuple]:
    if not 0 <= port < 2**16:
        raise UserError(f"{option('port')} must be from 0 to 65535, not {port}.")
    try:
        family, _, _, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
    except (socket.gaierror, UnicodeError) as error:
        raise UserError(f"{host!r} is not an address. Give {option('host')} one such as 127.0.0.1.") from error
    return family, address


def _bound(family: socket.AddressFamily, address: tuple) -> socket.socket:
    """Bound before the model loads, so that a port in use is told at once."""
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)  # asyncio sets TCP_NODELAY by this
    if os.name == "posix":
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind(address)
    except OSError as error:
        listener.close()
        raise UserError(
            f"Cannot listen on {address[0]}, port {address[1]}: {error.strerror}. "
            f"Give another {option('port')} or {option('host')}."
        ) from error
    return listener
