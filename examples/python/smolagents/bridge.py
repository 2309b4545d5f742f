"""Serves a smolagents ToolCallingAgent over AG-UI. The agent keeps its memory on itself, so each run gets a new one."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import suppress

from ag_ui import core as agui
from ag_ui.encoder import EventEncoder
from pydantic import ValidationError
from smolagents import ActionStep, TaskStep, Timing, ToolCallingAgent
from smolagents.memory import MemoryStep, ToolCall
from starlette.concurrency import iterate_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse
from translator import Translator

logger = logging.getLogger(__name__)


def text_of(message: agui.Message) -> str:
    if isinstance(message.content, str):
        return message.content
    return "\n".join(part.text for part in message.content or [] if isinstance(part, agui.TextPart))


def memory_of(messages: list[agui.Message]) -> Iterator[MemoryStep]:
    results = {message.tool_call_id: text_of(message) for message in messages if message.role == "tool"}
    for number, message in enumerate(messages):
        if message.role == "user":
            yield TaskStep(text_of(message))
        elif message.role == "assistant":
            calls = [
                ToolCall(call.function.name, call.function.arguments, call.id) for call in message.tool_calls or []
            ]
            yield ActionStep(
                number,
                Timing(start_time=0),
                model_output=message.content or None,
                tool_calls=calls or None,
                observations="\n".join(results.get(call.id, "") for call in calls) or None,
            )


async def run_events(agent: ToolCallingAgent, run: agui.RunAgentInput) -> AsyncIterator[agui.BaseEvent]:
    *earlier, task = run.messages
    agent.memory.steps.extend(memory_of(earlier))
    translator = Translator()
    items = agent.run(text_of(task), stream=True, reset=False)
    yield agui.RunStartedEvent(thread_id=run.thread_id, run_id=run.run_id, protocol_version=agui.PROTOCOL_VERSION)
    try:
        async for item in iterate_in_threadpool(items):
            for event in translator.translate(item):
                yield event
    except Exception:
        logger.exception("The agent failed")
        yield agui.RunErrorEvent(message="The agent failed.")
    else:
        counts = agent.monitor.get_total_token_counts()
        usage = agui.TokenUsage(model=agent.model.model_id, **counts.dict())
        yield agui.RunFinishedEvent(thread_id=run.thread_id, run_id=run.run_id, usage=[usage])
    finally:
        # Closing hangs up on the model. smolagents yields once more from a `finally`, which Python reports.
        with suppress(RuntimeError):
            items.close()


def agui_endpoint(create_agent: Callable[[], ToolCallingAgent]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        try:
            run = agui.RunAgentInput.model_validate_json(await request.body())
        except ValidationError as error:
            return PlainTextResponse(str(error), 422)
        if not run.messages or run.messages[-1].role != "user":
            return PlainTextResponse("The last message must be the user's: it is the agent's task.", 422)
        encoder = EventEncoder()
        frames = (encoder.encode(event) async for event in run_events(create_agent(), run))
        return StreamingResponse(frames, media_type=encoder.get_content_type())

    return endpoint
