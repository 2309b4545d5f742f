"""The graph of servers/graph.ts, in Python."""

import os

from langchain_core.messages import SystemMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition


@tool
async def lookup(key: str) -> str:
    """Look a key up"""
    return "found"


model = ChatOpenAI(model="mock", api_key="unused", base_url=os.environ["PROVIDER"] + "/v1").bind_tools([lookup])


async def call_model(state: MessagesState):
    return {"messages": [await model.ainvoke([SystemMessage("Be brief."), *state["messages"]])]}


# An async condition saves LangGraph a trip through its thread pool.
async def route(state: MessagesState):
    return tools_condition(state)


graph = (
    StateGraph(MessagesState)
    .add_node("model", call_model)
    .add_node("tools", ToolNode([lookup]))
    .add_edge(START, "model")
    .add_conditional_edges("model", route, ["tools", "__end__"])
    .add_edge("tools", "model")
    .compile()
)
