"""A LangGraph agent under a guard. It needs the `langgraph` extra, and no key."""

from collections.abc import Callable

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langsmith import tracing_context

from devassist.guard import Guard
from devassist.guard.langgraph import guard_graph

QUESTION = {"messages": [("user", "What is the weather in Oslo?")]}
outages = []


class ScriptedModel(BaseChatModel):
    """Stands in for ChatOpenAI or ChatAnthropic."""

    reply: Callable
    model: str = "scripted"
    max_tokens: int = 300

    @property
    def _llm_type(self):
        return "scripted"

    def _generate(self, messages, stop=None, **options):
        message, read = self.reply(messages), 10 * len(messages)
        message.usage_metadata = {
            "input_tokens": read,
            "output_tokens": self.max_tokens,
            "total_tokens": read + self.max_tokens,
        }
        return ChatResult(generations=[ChatGeneration(message=message)])


@tool
def search() -> str:
    """Search the web."""
    return "Nothing found."


@tool
def forecast() -> str:
    """Ask the weather service."""
    outages.append("503")
    raise ConnectionError("the weather service is down")


def agent(reply):
    """An ordinary graph, which knows nothing of the guard."""
    model, graph = ScriptedModel(reply=reply), StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode([search, forecast], handle_tool_errors=True))
    graph.add_edge(START, "model").add_edge("tools", "model")
    return graph.add_conditional_edges("model", tools_condition).compile()


def calling(name, messages):
    return AIMessage("", tool_calls=[{"name": name, "args": {}, "id": f"call-{len(messages)}"}])


def runaway():
    guard = Guard(max_cost=0.02, prices={"scripted": {"input": 2, "output": 10}})
    result = guard_graph(agent(lambda messages: calling("search", messages)), guard).invoke(
        QUESTION
    )
    usage = result.usage
    assert result.stop_reason == "max_cost" and 0.01 < usage.cost_usd <= 0.02
    print(f"runaway: stopped after {usage.model_calls} calls, at ${usage.cost_usd:.4f} of $0.02")


def breaker():
    def reply(messages):
        is_refused = "BreakerOpen" in messages[-1].text
        return AIMessage("The service is down.") if is_refused else calling("forecast", messages)

    guard = Guard(breakers={"forecast": {"failures": 2}})
    result = guard_graph(agent(reply), guard).invoke(QUESTION)
    assert result.ok and len(outages) == 2 and guard.circuit_breakers["forecast"].state == "open"
    print(f"breaker: open after {len(outages)} failures, so the next call never reached the tool")


def mended():
    def reply(messages):
        return AIMessage('{"sky": "clear"}' if "JSON" in messages[-1].text else "It is clear.")

    result = guard_graph(agent(reply), Guard(verify="is_json_object")).invoke(QUESTION)
    assert result.ok and result.attempts == 2
    print(f"mended: attempt {result.attempts} gave {result.output['messages'][-1].text}")


if __name__ == "__main__":
    with tracing_context(enabled=False):  # Nothing goes to LangSmith, whatever the environment.
        runaway()
        breaker()
        mended()
