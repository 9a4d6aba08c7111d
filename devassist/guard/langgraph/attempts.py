"""The attempts of one guarded run of a graph: what each is given, and how each ended."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs
from langgraph.checkpoint.base import BaseCheckpointSaver, Checkpoint
from langgraph.errors import GraphRecursionError
from langgraph.pregel import Pregel

from .._library.guarded_run import GuardedRun
from ..budget import LimitReached
from .feedback import answer_in, copied, with_feedback, without_feedback
from .gate import AttemptGate

Graph = Pregel[Any, Any, Any, Any]
Feedback = Callable[[Any, str], Any]
STEPS, STEPS_PER_TOOL_CALL = 1000, 4


class Attempts:
    """An iterator over the input and config of each attempt, with the verdict on each."""

    def __init__(
        self,
        run: GuardedRun,
        graph: Graph,
        feedback: Feedback | None,
        input: Any,
        config: RunnableConfig | None,
    ) -> None:
        self._run, self._graph, self._feedback = run, graph, feedback
        self._input, self._config = input, config or {}
        self.gate = AttemptGate(run)

    def clear_old_feedback(self) -> None:
        """Make the input clear any `retry_feedback` that an earlier turn left in the thread."""
        if thread := self._thread_with_feedback():
            self._clear(thread[0].get(thread[1]))

    async def clear_old_feedback_async(self) -> None:
        """`clear_old_feedback`, for a task."""
        if thread := self._thread_with_feedback():
            self._clear(await thread[0].aget(thread[1]))

    def __iter__(self) -> Iterator[tuple[Any, RunnableConfig]]:
        run, input = self._run, copied(self._input)
        while run.begin_attempt():
            self.gate = AttemptGate(run)
            yield input, self._config_now()
            if not run.retry_feedback or run.attempt >= run.rules.max_attempts:
                return
            if self.gate.cap or self.gate.is_interrupted:
                return
            if (input := self._input_with(run.retry_feedback)) is None:
                run.events.warn(
                    "The graph was not run again, since its state has no messages or"
                    " retry_feedback. Pass feedback= to guard_graph."
                )
                return

    @contextlib.contextmanager
    def stoppable(self) -> Iterator[None]:
        """Turn a cap or the recursion limit into the run's ending."""
        with self._run.stoppable():
            try:
                yield
            except GraphRecursionError:
                self._run.end("recursion_limit")
            finally:
                if self.gate.cap:  # Even if a node caught the refusal.
                    with self._run.stoppable():
                        raise LimitReached(self.gate.cap)

    @property
    def streamed_output(self) -> Any:
        """What `invoke` would have returned. A stream's last state has private keys too."""
        state, keys = self.gate.state, self._graph.output_channels
        if isinstance(keys, str) or not isinstance(state, dict):
            return state
        return {key: state[key] for key in keys if key in state}

    def judge(self, output: Any) -> None:
        """Run the verifiers, unless the attempt was interrupted or met a cap."""
        if self._is_finished(output):
            self._run.judge(output, answer_in(self.gate.state))

    async def judge_async(self, output: Any) -> None:
        """`judge`, for a task."""
        if self._is_finished(output):
            await self._run.judge_async(output, answer_in(self.gate.state))

    def _thread_with_feedback(self) -> tuple[BaseCheckpointSaver[Any], RunnableConfig] | None:
        saver = self._graph.checkpointer
        has_feedback = "retry_feedback" in self._graph.channels
        if not (has_feedback and isinstance(saver, BaseCheckpointSaver)):
            return None
        place = merge_configs(self._graph.config, self._config).get("configurable", {})
        if "thread_id" not in place:
            return None
        place = {"checkpoint_ns": "", **place, "thread_id": str(place["thread_id"])}
        return saver, {"configurable": place}

    def _clear(self, checkpoint: Checkpoint | None) -> None:
        if checkpoint and checkpoint["channel_values"].get("retry_feedback"):
            self._input = without_feedback(self._graph, self._input)

    def _is_finished(self, output: Any) -> bool:
        if self.gate.is_interrupted:
            self._run.end("interrupted", output)
        return not (self.gate.is_interrupted or self.gate.cap)

    def _input_with(self, feedback: str) -> Any:
        input = copied(self._input)
        if self._feedback:
            return self._feedback(input, feedback)
        has_thread = bool(self._graph.checkpointer)
        return with_feedback(self._graph, input, self.gate.state, feedback, has_thread)

    def _config_now(self) -> RunnableConfig:
        config = self._config.copy()
        own = merge_configs({"callbacks": config.get("callbacks")}, {"callbacks": [self.gate]})
        config["callbacks"] = own["callbacks"]
        if "recursion_limit" not in {**(self._graph.config or {}), **config}:
            tool_calls = self._run.rules.limits.max_tool_calls
            config["recursion_limit"] = max(STEPS, STEPS_PER_TOOL_CALL * tool_calls)
        if self._run.attempt > 1:
            config.pop("run_id", None)
            # Go on from the rejected answer, not from where the first attempt began.
            given = config.get("configurable", {})
            config["configurable"] = {k: v for k, v in given.items() if k != "checkpoint_id"}
        return config
