"""A Pydantic AI agent behind its official AG-UI adapter."""

import os

from ag_ui.core import StateSnapshotEvent
from pydantic import BaseModel
from pydantic_ai import Agent, DeferredToolRequests, RunContext, ToolReturn
from pydantic_ai.models.openai import OpenAIResponsesModel
from pydantic_ai.ui import StateDeps
from pydantic_ai.ui.ag_ui import AGUIAdapter
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route


class Trip(BaseModel):
    stops: list[str] = []


agent = Agent(
    OpenAIResponsesModel(os.environ["OPENAI_MODEL"]),
    instructions="You help people plan trips.",
    deps_type=StateDeps[Trip],
    # Lets a run end at an approval, or at a tool that the caller runs.
    output_type=[str, DeferredToolRequests],
)


@agent.tool_plain
def count_letters(word: str) -> int:
    """Count the letters of a word."""
    return sum(character.isalpha() for character in word)


@agent.tool
def add_stop(context: RunContext[StateDeps[Trip]], city: str) -> ToolReturn:
    """Add a city to the trip."""
    trip = context.deps.state
    trip.stops.append(city)
    return ToolReturn(trip.stops, metadata=[StateSnapshotEvent(snapshot=trip.model_dump())])


@agent.tool(requires_approval=True)
def clear_trip(context: RunContext[StateDeps[Trip]]) -> ToolReturn:
    """Remove every stop from the trip."""
    removed = len(context.deps.state.stops)
    context.deps.state = Trip()
    return ToolReturn(f"Removed {removed} stops.", metadata=[StateSnapshotEvent(snapshot=Trip().model_dump())])


async def run(request: Request) -> Response:
    return await AGUIAdapter.dispatch_request(request, agent=agent, deps=StateDeps(Trip()), include_usage=True)


app = Starlette(routes=[Route("/", run, methods=["POST"])])
