"""Turns what a smolagents run yields into AG-UI events."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from uuid import uuid4

from ag_ui import core as agui
from pydantic_core import from_json
from smolagents import ActionStep, ChatMessageStreamDelta, FinalAnswerStep, PlanningStep
from smolagents.agents import ToolOutput
from smolagents.memory import ToolCall
from smolagents.models import agglomerate_stream_deltas

# smolagents ends a run by calling this tool. Clients see its argument as text, not as a call.
FINAL_ANSWER = "final_answer"


def new_id() -> str:
    return str(uuid4())


@dataclass
class Step:
    name: str
    message_id: str = field(default_factory=new_id)
    answer_id: str = field(default_factory=new_id)
    deltas: list[ChatMessageStreamDelta] = field(default_factory=list)
    open_calls: list[str] = field(default_factory=list)

    def answer_so_far(self) -> str:
        for call in agglomerate_stream_deltas(self.deltas).tool_calls or []:
            if call.function.name == FINAL_ANSWER:
                try:
                    answer = from_json(call.function.arguments, allow_partial="trailing-strings")["answer"]
                except (ValueError, KeyError, TypeError):
                    return ""
                return answer if isinstance(answer, str) else ""
        return ""

    def result(self, call_id: str, content: str) -> agui.BaseEvent:
        self.open_calls.remove(call_id)
        return agui.ToolCallResultEvent(message_id=new_id(), tool_call_id=call_id, content=content)


class Translator:
    def __init__(self) -> None:
        self.steps = 0
        self.step: Step | None = None
        self.answer = ""

    def translate(self, item: object) -> Iterator[agui.BaseEvent]:
        if self.step is None and isinstance(item, ChatMessageStreamDelta | ToolCall):
            self.steps += 1
            self.step, self.answer = Step(f"step {self.steps}"), ""
            yield agui.StepStartedEvent(step_name=self.step.name)
        if self.step is not None:
            yield from self._within(self.step, item)
        # An answer that is not a string, or that was forced by the step limit, has not been streamed.
        elif isinstance(item, FinalAnswerStep) and not self.answer:
            yield agui.TextMessageChunkEvent(message_id=new_id(), delta=str(item.output))

    def _within(self, step: Step, item: object) -> Iterator[agui.BaseEvent]:
        match item:
            case ChatMessageStreamDelta():
                step.deltas.append(item)
                if item.content:
                    yield agui.TextMessageChunkEvent(message_id=step.message_id, delta=item.content)
                if more := step.answer_so_far()[len(self.answer) :]:
                    self.answer += more
                    yield agui.TextMessageChunkEvent(message_id=step.answer_id, delta=more)
            case ToolCall() if item.name != FINAL_ANSWER:
                step.open_calls.append(item.id)
                yield agui.ToolCallChunkEvent(
                    tool_call_id=item.id,
                    tool_call_name=item.name,
                    parent_message_id=step.message_id,
                    delta=json.dumps(item.arguments),
                )
            case ToolOutput() if not item.is_final_answer:
                yield step.result(item.id, item.observation)
            case ActionStep() | PlanningStep():
                # A tool that throws ends its step without an output.
                yield from [step.result(call_id, "The tool failed.") for call_id in list(step.open_calls)]
                yield agui.StepFinishedEvent(step_name=step.name)
                self.step = None
