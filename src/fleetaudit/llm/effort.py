"""How hard a model is asked to think, and the room and time that its thinking needs."""

from fleetaudit.config.model_settings import AgentRole, Effort
from fleetaudit.config.settings import Settings
from fleetaudit.llm.calls import Request
from fleetaudit.llm.models import Model

# By `Label.role`. All other work judges something, and so is a verifier's.
ROLES = {
    "find": AgentRole.FINDER,
    "map": AgentRole.PLANNER,
    "invent": AgentRole.PLANNER,
    "split": AgentRole.PLANNER,
    "write": AgentRole.WRITER,
    "merge": AgentRole.MERGER,
}
# Vendors advise high for hard, open work, and medium for a well-specified task with tools.
USUAL_EFFORT = dict.fromkeys(AgentRole, Effort.MEDIUM) | {AgentRole.FINDER: Effort.HIGH}
# With the answer's own 16,000, medium gets OpenAI's advised 25,000 and the top Anthropic's 64,000.
THINKING_ROOM = {
    Effort.LOW: 4000,
    Effort.MEDIUM: 9000,
    Effort.HIGH: 16_000,
    Effort.XHIGH: 48_000,
    Effort.MAX: 48_000,
}
TOKENS_PER_TIMEOUT = 16_000
FLEX_QUEUE_S = 900


def role_of(work: str) -> AgentRole:
    return ROLES.get(work, AgentRole.VERIFIER)


def effort_for(settings: Settings, model: Model, work: str) -> Effort | None:
    """None leaves it to the model. `work` is a `Label.role`."""
    role = role_of(work)
    chosen = dict(choice.rpartition("=")[::2] for choice in settings.effort)
    if not (level := chosen.get(role) or chosen.get("")):
        return USUAL_EFFORT[role] if model.thinks and not model.program else None
    if model.listed and not model.listing.get("supports_reasoning"):
        return None
    for effort in (Effort.MAX, Effort.XHIGH):  # a model that lacks one gets the next below
        if level == effort and model.listed and not model.listing.get(_flag(effort)):
            level = list(Effort)[list(Effort).index(effort) - 1]
    return Effort(level)


def room_for(settings: Settings, model: Model, work: str) -> int:
    """The limit on one reply, thinking included. One that the user set is kept as it is."""
    effort = effort_for(settings, model, work)
    if effort is None or "max_output_tokens" in settings.model_fields_set:
        return settings.max_output_tokens
    return settings.max_output_tokens + THINKING_ROOM[effort]


def timeout_for(settings: Settings, request: Request) -> float:
    """Unless the user set it, it grows with the room, since a reply that comes late is lost."""
    if "timeout" in settings.model_fields_set:
        return settings.timeout
    writing = settings.timeout * max(1, request.max_tokens / TOKENS_PER_TIMEOUT)
    return writing + FLEX_QUEUE_S * request.model.flex


def _flag(effort: Effort) -> str:
    return f"supports_{effort}_reasoning_effort"
