"""A smolagents agent behind the bridge in this folder."""

import os

from bridge import agui_endpoint
from rich.console import Console
from smolagents import AgentLogger, LogLevel, OpenAIModel, ToolCallingAgent, tool
from starlette.applications import Starlette
from starlette.routing import Route

model = OpenAIModel(os.environ["OPENAI_MODEL"])


@tool
def count_letters(word: str) -> int:
    """Count the letters of a word.

    Args:
        word: The word to measure.
    """
    return sum(character.isalpha() for character in word)


def create_agent() -> ToolCallingAgent:
    # By default smolagents draws every reply on the terminal.
    silent = AgentLogger(LogLevel.OFF, Console(quiet=True))
    return ToolCallingAgent([count_letters], model, stream_outputs=True, logger=silent)


app = Starlette(routes=[Route("/", agui_endpoint(create_agent), methods=["POST"])])
