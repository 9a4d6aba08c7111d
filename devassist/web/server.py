"""Serving until Ctrl-C or SIGTERM."""

import asyncio
import contextlib
import socket
from collections.abc import Callable

import uvicorn

from ..jobs.service import JobService
from .app import App
from .auth import Access
from .middleware import AuthMiddleware

SECONDS_FOR_LAST_ANSWERS = 3


class Server(uvicorn.Server):
    """Uvicorn's server on our socket.

    It calls `ready` once it is up, and stops the runs at exit.
    """

    def __init__(
        self,
        service: JobService,
        access: Access,
        listener: socket.socket,
        ready: Callable[[], None],
    ) -> None:
        config = uvicorn.Config(
            AuthMiddleware(App(service), access),
            loop="asyncio",
            ws="none",
            lifespan="on",
            access_log=False,  # It would show the link's token.
            log_level="error",
            server_header=False,
        )
        super().__init__(config)
        self._launcher, self._listener, self._ready = service.launcher, listener, ready

    def run_until_stopped(self) -> None:
        """Serve until Ctrl-C or SIGTERM."""
        with contextlib.suppress(KeyboardInterrupt):  # Uvicorn raises the signal again at its end.
            self.run([self._listener])

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Stop the runs and then the server, so that whoever follows a run sees how it ended."""
        self._launcher.close()
        while not self._launcher.is_idle and not self.force_exit:
            await asyncio.sleep(0.05)
        closing = asyncio.create_task(super().shutdown(sockets))
        await asyncio.wait([closing], timeout=SECONDS_FOR_LAST_ANSWERS)
        # A client that stalls is cut off. Uvicorn would cancel its request, with a traceback.
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        await closing
        if self.force_exit:  # After a second Ctrl-C, uvicorn would cancel this too.
            await self.lifespan.shutdown()
