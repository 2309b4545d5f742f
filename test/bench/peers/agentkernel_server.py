"""An OpenAI Agents agent behind agentkernel's AG-UI handler, with its default sessions in memory."""

import base64
import hmac
import socket

import uvicorn
from agentkernel.agui import AGUIRequestHandler
from agentkernel.api import RESTAPI
from agentkernel.auth.authoriser import Authoriser
from agentkernel.openai import OpenAIModule
from agents import Agent, function_tool


class SignedTokens(Authoriser):
    def authorise(self, token: str) -> str | None:
        user, signed = token.split(".")
        expected = hmac.digest(b"benchmark", user.encode(), "sha256")
        return user if hmac.compare_digest(base64.urlsafe_b64decode(signed + "="), expected) else None


@function_tool
def lookup(key: str) -> str:
    """Look a key up"""
    return "found"


OpenAIModule([Agent(name="scripted", instructions="Be brief.", model="mock", tools=[lookup])])
app = RESTAPI.build_app([AGUIRequestHandler(authoriser=SignedTokens())])
listener = socket.create_server(("127.0.0.1", 0))
print(f"listening on {listener.getsockname()[1]}", flush=True)
try:
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run(sockets=[listener])
except KeyboardInterrupt:
    pass
