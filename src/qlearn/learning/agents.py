"""Agents: frozen settings, with no learned state."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

from qlearn import checks
from qlearn.checks import set_fields
from qlearn.engine import targets
from qlearn.engine.arrays import Floats
from qlearn.errors import QlearnError
from qlearn.features.kinds import FeatureSet, require_features
from qlearn.features.sharing import Symmetry
from qlearn.learning import given_tables, own_functions, schedules
from qlearn.learning.comparing import ComparedBySettings
from qlearn.learning.memories import Dyna, Memory, PrioritisedSweeping, Replay
from qlearn.learning.schedules import PerVisit, Setting
from qlearn.policies.policy import Policy
from qlearn.problems.problem import optional_function

# Large at first, to carry values back along long episodes; then shrinking, to average out noise.
DEFAULT_ALPHA = PerVisit(0.85, scale=30)
# Random in a new state and greedy in the limit, which Sarsa needs to reach the optimum.
DEFAULT_EPSILON = PerVisit(0.5, scale=20)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Agent(ComparedBySettings):
    """An agent with a `target` of one's own, and what all agents take.

    target: a function (pick, read, probabilities), of arrays over the next state's legal actions,
        that gives that state's value.
    explore: a function (values, visits, step, rng) that gives a place among the legal actions.
    parameters: values for these functions' further arguments, by name.
    alpha: the step size, a number or a schedule.
    epsilon: the chance of a random action; or `temperature`, for softmax exploration.
    initial: starting values, as a number, a table (states × actions) or a policy.
    double: keep two estimates; one picks the action, and the other values it.
    replay: replayed updates after each real step, or a `Replay`, `Dyna` or `PrioritisedSweeping`.
    trace: λ, for eligibility traces. They are replacing traces unless `accumulate` is set.
    features: keep weights on these in place of a table; `initial` may then be a list of weights,
        or a dict of them by name.
    afterstates: learn the values of afterstates, in place of those of states and actions.
    symmetry: a function from (state, action) to a pair that is alike; they share one value.
    """

    needs_own_stopping: ClassVar[bool] = False

    alpha: Setting | None = None
    epsilon: Setting | None = None
    temperature: Setting | None = None
    initial: float | Floats | Mapping[str, float] | Policy = 0.0
    double: bool = False
    replay: int | Memory = 0
    trace: float = 0.0
    accumulate: bool = False
    features: FeatureSet | None = None
    afterstates: bool = False
    symmetry: Symmetry | None = None
    target: Callable[..., float] | None = None
    explore: Callable[..., int] | None = None
    parameters: Mapping[str, float] | None = None

    def __post_init__(self) -> None:
        self._check_own_functions()
        if self.epsilon is not None and self.temperature is not None:
            raise QlearnError("Give epsilon (ε-greedy) or temperature (softmax), not both.")
        replay = self.replay if isinstance(self.replay, Memory) else Replay(self.replay).updates
        set_fields(
            self,
            alpha=schedules.checked("alpha", self.alpha, 1, positive=True),
            epsilon=schedules.checked("epsilon", self.epsilon, 1, positive=False),
            temperature=schedules.checked("temperature", self.temperature, math.inf, positive=True),
            initial=given_tables.checked_initial(self.initial),
            double=checks.flag("double", self.double),
            replay=replay,
            trace=checks.number("trace", self.trace, 0, 1),
            accumulate=checks.flag("accumulate", self.accumulate),
            features=None if self.features is None else require_features(self.features),
            afterstates=checks.flag("afterstates", self.afterstates),
            symmetry=optional_function("symmetry", self.symmetry),
        )
        self._check_combination()

    def _check_combination(self) -> None:
        if self.symmetry is not None and (self.features is not None or self.afterstates):
            raise QlearnError(
                "A symmetry makes a table's pairs share values. Features and afterstates already "
                "say what is shared: build the symmetry into them."
            )
        if self.trace > 0 and self.on_policy and self.finds_paths:
            raise QlearnError(
                "An on-policy trace needs the agent's own actions, and explore=True takes others."
            )
        if self.trace > 0 and not self.learns_directly:
            raise QlearnError(
                "A trace spreads the error of the real step, and with this replay the real step "
                "makes no update of its own."
            )

    def _check_own_functions(self) -> None:
        if (self.target is None) == (type(self) is Agent):
            raise QlearnError(
                "ql.Agent needs target=function; or use ql.QLearning, ql.Sarsa or ql.ExpectedSarsa."
                if self.target is None
                else f"{self.title} has its target already. For your own, use ql.Agent(target=…)."
            )
        (target, bound), (explore, more) = (
            own_functions.unwrapped(x, getattr(self, x)) for x in ("target", "explore")
        )
        set_fields(self, target=target, explore=explore)
        given = own_functions.checked_parameters(self.parameters or {}, known := self._declared())
        set_fields(
            self, parameters=own_functions.checked_parameters(bound | more | given, known) or None
        )
        for name in known.keys() & {field.name for field in fields(self)}:
            raise QlearnError(
                f"The agent has a setting {name} of its own. Give your function's parameter "
                "another name."
            )
        if explore is None:
            return
        if self.epsilon is not None or self.temperature is not None:
            raise QlearnError(
                "explore takes the place of epsilon and temperature, so leave them out."
            )
        if self.reads_probabilities():
            raise QlearnError(
                "This target averages over the policy's probabilities, and explore gives only an "
                "action. Use Sarsa (without sweeping), or give Expected Sarsa a target_epsilon."
            )

    def _declared(self) -> dict[str, Any]:
        return own_functions.all_declared(target=self.target, explore=self.explore)

    def parameters_of(self, role: str) -> dict[str, float]:
        """What to pass to the "target" or the "explore" function."""
        return own_functions.passed(role, getattr(self, role), self.parameters or {})

    def reads_probabilities(self) -> bool:
        from qlearn.usercode.rules import reads_argument

        return self.target is not None and reads_argument(self.target, 2)

    def engine_target(self, probabilities: Floats | None) -> targets.Target:
        """`probabilities` is the fixed target policy, if the agent has one."""
        raise AssertionError("one's own target is compiled for each run")

    @property
    def title(self) -> str:
        return str(getattr(self.target, "__name__", "own target")).strip("<>")

    @property
    def on_policy(self) -> bool:
        """Whether it learns the values of its own behaviour, exploration included."""
        return False

    @property
    def fixed_policy(self) -> Any:
        return None

    @property
    def target_function(self) -> Callable[..., Any] | None:
        """The fixed policy, if it is code."""
        return self.fixed_policy if given_tables.is_function(self.fixed_policy) else None

    @property
    def tables(self) -> list[Any]:
        """The settings that may be large, and that nothing can change."""
        return [self.initial, None if self.target_function else self.fixed_policy]

    @property
    def memory(self) -> Memory | None:
        memory = Replay(self.replay) if isinstance(self.replay, int) else self.replay
        return None if isinstance(memory, Replay) and memory.updates == 0 else memory

    @property
    def finds_paths(self) -> bool:
        """Whether it first makes for the pairs that it has not tried."""
        return isinstance(self.replay, Dyna) and self.replay.explore

    @property
    def learns_directly(self) -> bool:
        memory = self.memory
        return (
            memory.direct
            if isinstance(memory, Replay)
            else memory is None or isinstance(memory, Dyna)
        )

    @property
    def step_size(self) -> Setting:
        if self.alpha is not None:
            return self.alpha
        # An expected update has no sampling noise to average out.
        return 1.0 if isinstance(self.replay, PrioritisedSweeping) else DEFAULT_ALPHA

    @property
    def exploration(self) -> Setting:
        given = self.epsilon if self.temperature is None else self.temperature
        return DEFAULT_EPSILON if given is None else given

    def chosen_settings(self) -> dict[str, Any]:
        """`settings`, with its functions' parameters among them."""
        chosen = self.settings()
        parameters: dict[str, Any] = chosen.pop("parameters", {})
        return chosen | parameters

    def all_settings(self) -> dict[str, Any]:
        """Whatever `varied` takes, with its value now."""
        own = {
            field.name: getattr(self, field.name)
            for field in fields(self)
            if field.name != "parameters"
        }
        defaults = {
            k: None if x is inspect.Parameter.empty else x for k, x in self._declared().items()
        }
        return own | defaults | dict(self.parameters or {})

    def varied(self, **settings: Any) -> Self:
        """A copy with other settings, or other parameters for its functions."""
        parameters = {name: settings.pop(name) for name in self._declared() if name in settings}
        return replace(self, **settings, parameters=dict(self.parameters or {}) | parameters)


def require_agent(given: object) -> Agent:
    if not isinstance(given, Agent):
        hint = (
            f"Call it: ql.{given.__name__}()." if isinstance(given, type) else "Try ql.QLearning()."
        )
        raise QlearnError(f"Expected an agent, not {given!r}. {hint}")
    if given.needs_own_stopping:
        raise QlearnError(
            f"{given.title} is what train does with no agent and no budget, and it runs nowhere "
            "else. Its nearest agent is ql.QLearning(replay=ql.Dyna(10))."
        )
    return given
