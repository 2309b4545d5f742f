"""A CrewAI flow behind its official AG-UI endpoint."""

import json
import os
from typing import Any

from ag_ui_crewai import (
    CopilotKitState,
    add_crewai_flow_fastapi_endpoint,
    copilotkit_emit_tool_result,
    copilotkit_stream,
)
from crewai.flow.flow import Flow, start
from crewai.tools import tool
from fastapi import FastAPI
from litellm import acompletion

INSTRUCTIONS = {"role": "system", "content": "You answer questions about words."}
MAX_MODEL_CALLS = 10


@tool("count_letters")
def count_letters(word: str) -> int:
    """Count the letters of a word."""
    return sum(character.isalpha() for character in word)


COUNT_LETTERS = {
    "type": "function",
    "function": {
        "name": count_letters.name,
        "description": count_letters.description,
        "parameters": count_letters.args_schema.model_json_schema(),
    },
}


class WordState(CopilotKitState):
    """A flow sends back only the keys that its state declares."""

    words: list[str] = []


class WordFlow(Flow[WordState]):
    @start()
    async def answer(self) -> None:
        for _ in range(MAX_MODEL_CALLS):
            calls = await self._ask_model()
            own_calls = [call for call in calls if call.function.name == count_letters.name]
            for call in own_calls:
                word = json.loads(call.function.arguments)["word"]
                result = str(count_letters.run(word=word))
                self.state.words.append(word)
                self.state.messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
                await copilotkit_emit_tool_result(call.id, result)
            # Any other call is for the caller, which posts again with its result.
            if not calls or len(own_calls) < len(calls):
                return

    async def _ask_model(self) -> list[Any]:
        """Streams one reply, and returns its tool calls."""
        stream = await acompletion(
            model=f"openai/{os.environ['OPENAI_MODEL']}",
            messages=[INSTRUCTIONS, *(message for message in self.state.messages if message["role"] != "reasoning")],
            tools=[COUNT_LETTERS, *self.state.copilotkit.actions],
            stream=True,
        )
        reply = (await copilotkit_stream(stream)).choices[0].message
        self.state.messages.append(reply.model_dump(exclude_none=True))
        return reply.tool_calls or []


app = FastAPI()
add_crewai_flow_fastapi_endpoint(app, WordFlow(), "/", emit_interrupt_outcome=True)
