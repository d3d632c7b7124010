"""All that a request may say: numbers within bounds, and cells. It names no file and no code."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

MAX_SIDE, MAX_AGENTS = 16, 3

Method = Literal["q-learning", "sarsa", "expected-sarsa"]
METHODS = get_args(Method)
Share = Annotated[float, Field(ge=0, le=1)]
Row = Annotated[str, StringConstraints(min_length=1, max_length=MAX_SIDE)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class AgentSettings(_Strict):
    """None keeps what the server was started with, which may be a schedule or Dyna."""

    method: Method
    double: bool
    alpha: Annotated[float, Field(gt=0, le=1)] | None
    epsilon: Share | None
    trace: Share | None
    replay: Annotated[int, Field(ge=0, le=50)] | None


class Grid(_Strict):
    rows: Annotated[list[Row], Field(min_length=1, max_length=MAX_SIDE)]
    move: Annotated[float, Field(ge=-1000, le=1000)]
    slip: Share


class Experiment(_Strict):
    grid: Grid | None
    gamma: Share
    episodes: Annotated[int, Field(ge=1, le=5000)]
    seed: Annotated[int, Field(ge=0, le=2**32)]
    agents: Annotated[list[AgentSettings], Field(min_length=1, max_length=MAX_AGENTS)]


def limits() -> dict[str, Any]:
    """Each field's JSON schema, from which the page's form takes its bounds."""
    schemas = (model.model_json_schema() for model in (Experiment, Grid, AgentSettings))
    fields = {name: x for schema in schemas for name, x in schema["properties"].items()}
    bounds = {name: field.get("anyOf", [field])[0] for name, field in fields.items()}
    return bounds | {"side": MAX_SIDE, "agents": MAX_AGENTS}
