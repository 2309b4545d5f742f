"""Aegra's app on a free port of the loopback interface."""

import uvicorn


class Server(uvicorn.Server):
    async def startup(self, sockets=None):
        await super().startup(sockets)
        print(f"listening on {self.servers[0].sockets[0].getsockname()[1]}", flush=True)


config = uvicorn.Config("aegra_api.main:app", host="127.0.0.1", port=0, log_level="warning", access_log=False)
try:
    Server(config).run()
except KeyboardInterrupt:
    pass
