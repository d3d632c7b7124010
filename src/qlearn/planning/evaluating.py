"""`evaluate`: how good a policy is."""

from qlearn import checks
from qlearn.errors import QlearnError
from qlearn.planning.deciders import Decider, as_decider
from qlearn.planning.evaluation import Evaluation, ExactEvaluation
from qlearn.planning.exact import ExactValues
from qlearn.planning.sampled import Plan
from qlearn.planning.sampled_evaluation import SampledEvaluation
from qlearn.planning.sequential import Sampling
from qlearn.planning.solution import MAX_HORIZON
from qlearn.policies.policy import Policy
from qlearn.policies.value_table import ValueTable
from qlearn.problems.given_policies import GivenPolicy
from qlearn.problems.mdp import MDP
from qlearn.problems.problem import Problem, require_problem
from qlearn.problems.turns import TurnBased
from qlearn.usercode.restarts import restartable

MAX_EPISODES = 50_000_000


def evaluate(
    problem: Problem,
    policy: GivenPolicy,
    *,
    epsilon: float = 0.0,
    horizon: int | None = None,
    baseline: GivenPolicy | None = None,
    episodes: int | None = None,
    seed: int = 0,
    exact: bool = True,
) -> Evaluation:
    """A policy's value: exact where there is a model (unless `exact=False`), else sampled.

    `policy` and `baseline` are each a `Policy`, a function from a state to an action or to
    {action: probability}, a dict by state, a vector of actions, or a states × actions table of
    probabilities. Both take a random action with chance `epsilon`.

    Sampling aims for ±1% within about two seconds' worth of steps, unless `episodes` sets its size.
    The two policies play with common random numbers.
    """
    require_problem(problem)
    epsilon, seed = checks.number("epsilon", epsilon, 0, 1), checks.seed(seed)
    horizon = None if horizon is None else checks.whole("horizon", horizon, 1, MAX_HORIZON)
    episodes = None if episodes is None else checks.whole("episodes", episodes, 1, MAX_EPISODES)
    own = as_decider(policy, "policy", problem)
    rival = None if baseline is None else as_decider(baseline, "baseline", problem)
    if isinstance(problem, TurnBased):
        from qlearn.planning.minimax import WorstCase

        return WorstCase(problem, own, rival, epsilon, horizon)
    if isinstance(problem, MDP) and checks.flag("exact", exact):
        values = ExactValues(problem, own, epsilon, horizon)
        other = None if rival is None else ExactValues(problem, rival, epsilon, horizon, "baseline")
        return ExactEvaluation(values, other)
    return sample(problem, own, rival, Plan(epsilon, horizon, episodes, seed))


@restartable
def sample(problem: Problem, policy: Decider, baseline: Decider | None, plan: Plan) -> Evaluation:
    for decider in (policy, baseline):
        backing = decider.backing if isinstance(decider, Policy) else None
        if plan.horizon and isinstance(backing, ValueTable) and backing.stage_choices is not None:
            raise QlearnError(
                "A policy that depends on the steps left can only be evaluated exactly."
            )
    try:
        return _sample(problem, policy, baseline, plan)
    except Exception as error:
        if plan.horizon is not None or problem.max_steps is None:
            raise
        failure = type(error).__name__
    # A value has no time limit, but a problem that counts its days may not work past its own.
    limited = _sample(problem, policy, baseline, plan._replace(horizon=problem.max_steps))
    limited.failure_past_limit = failure
    return limited


def _sample(
    problem: Problem, policy: Decider, baseline: Decider | None, plan: Plan
) -> SampledEvaluation:
    played = Sampling(problem, policy, baseline, plan)
    return SampledEvaluation(played.own, played.baseline)
