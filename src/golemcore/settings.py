"""Typed settings, one group a concern. A field's alias is the name that users write."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr


def _listed(value: object) -> object:
    items = value if isinstance(value, list) else str(value).strip("[]").replace(";", ",").replace(",", " ").split()
    return tuple(str(item).strip("'\"") for item in items)


def _lowered(value: object) -> object:
    # YAML reads a bare `off` as false.
    return "off" if value is False else str(value).lower()


def _web_address(value: str) -> str:
    if not value.startswith(("http://", "https://")):
        raise ValueError("it must start with http:// or https://")
    return value.rstrip("/")


def _telegram_ids(ids: tuple[str, ...]) -> tuple[str, ...]:
    if not all(item.removeprefix("-").isdecimal() for item in ids):
        raise ValueError("it takes numeric ids, which the log shows when someone writes to the bot")
    return ids


def known_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError("it must be an IANA time zone, such as Europe/Lisbon") from None


Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
TelegramIds = Annotated[Names, AfterValidator(_telegram_ids)]
Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]
WebAddress = Annotated[str, AfterValidator(_web_address)]
AnyCase = BeforeValidator(_lowered)
Effort = Annotated[Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"], AnyCase]


def setting(name: str, default: object, description: str, **limits: Any) -> Any:
    return Field(default, alias=name, description=description, **limits)


class Group(BaseModel):
    model_config = ConfigDict(frozen=True, validate_default=True, coerce_numbers_to_str=True)


class Places(Group):
    """Places"""

    workspace: Folder = setting("STORAGE_PATH", "~/.golemcore/workspace", "Settings, database, skills and memory")
    sandbox: Folder = setting("TOOLS_WORKSPACE", "~/.golemcore/sandbox", "Holds each person's folder for tools")


class Agent(Group):
    """The assistant"""

    bot_name: str = setting("BOT_NAME", "Golem", "Fills `{{BOT_NAME}}` in prompt files")
    timezone: Annotated[str, AfterValidator(known_zone)] | None = setting(
        "BOT_TIMEZONE", None, "For people who have not chosen one; unset, the machine's"
    )
    max_iterations: int = setting("BOT_AGENT_MAX_ITERATIONS", 20, "Model calls in a turn", ge=1)
    max_seconds: float = setting("BOT_AGENT_MAX_SECONDS", 3600, "A turn takes no further step after this", gt=0)
    max_input_length: int = setting(
        "BOT_SECURITY_MAX_INPUT_LENGTH", 100_000, "Characters in a message; a longer one is refused", ge=1
    )
    log_level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = setting(
        "BOT_LOG_LEVEL", "info", "`debug` adds tracebacks"
    )


class Models(Group):
    """Models"""

    default: str | None = setting("BOT_ROUTER_DEFAULT_MODEL", None, "`provider/model`; unset, your key picks it")
    fast: str | None = setting("BOT_ROUTER_FAST_MODEL", None, "For summaries and simple requests")
    smart: str | None = setting("BOT_ROUTER_SMART_MODEL", None, "For hard reasoning")
    coding: str | None = setting("BOT_ROUTER_CODING_MODEL", None, "For code work")
    default_reasoning: Effort | None = setting("BOT_ROUTER_DEFAULT_MODEL_REASONING", None, "`none` to `max`")
    fast_reasoning: Effort | None = setting("BOT_ROUTER_FAST_MODEL_REASONING", None, "As above")
    smart_reasoning: Effort | None = setting("BOT_ROUTER_SMART_MODEL_REASONING", None, "As above")
    coding_reasoning: Effort | None = setting("BOT_ROUTER_CODING_MODEL_REASONING", None, "As above")
    temperature: float | None = setting("BOT_ROUTER_TEMPERATURE", None, "For models that take one", ge=0, le=2)
    fallbacks: Names = setting("BOT_ROUTER_FALLBACK_MODELS", [], "Tried in order when a model fails")
    dynamic_tier: bool = setting("BOT_ROUTER_DYNAMIC_TIER_ENABLED", True, "Move code work to the coding tier")
    retries: int = setting("BOT_LLM_MAX_RETRIES", 3, "For each model, on errors that may pass", ge=0)
    timeout: float = setting("BOT_LLM_TIMEOUT", 300, "Seconds that a provider may stay silent", gt=0)
    openai_url: WebAddress | None = setting("OPENAI_BASE_URL", None, "Any OpenAI-compatible endpoint")
    ollama_url: WebAddress | None = setting("OLLAMA_API_BASE", None, "An Ollama server")


class Compaction(Group):
    """Compaction"""

    max_tokens: int = setting(
        "BOT_AUTO_COMPACT_MAX_CONTEXT_TOKENS", 50_000, "Summarise past this, or 80% of the window", ge=500
    )
    keep_last: int = setting("BOT_AUTO_COMPACT_KEEP_LAST_MESSAGES", 20, "Kept as they are, as far as they fit", ge=0)


class Skills(Group):
    """Skills"""

    builtin: bool = setting("BOT_SKILLS_BUILTIN_ENABLED", True, "Offer the bundled skills")
    matcher: bool = setting("SKILL_MATCHER_ENABLED", True, "Pick a skill for each message")
    classifier_model: str | None = setting(
        "BOT_ROUTER_SKILL_MATCHER_CLASSIFIER_MODEL", None, "Asked when search is not sure; unset, the fast tier's"
    )
    classifier_timeout: float = setting(
        "BOT_ROUTER_SKILL_MATCHER_CLASSIFIER_TIMEOUT", 3, "Seconds before the turn goes on without it", gt=0
    )


class Shell(Group):
    """The shell"""

    default_timeout: float = setting("SHELL_DEFAULT_TIMEOUT", 30, "Seconds", gt=0)
    max_timeout: float = setting("SHELL_MAX_TIMEOUT", 300, "The most that the model may ask for", gt=0)
    sandbox: Annotated[Literal["auto", "bubblewrap", "landlock"], AnyCase] = setting(
        "SHELL_SANDBOX", "auto", "`auto`, `bubblewrap` or `landlock`"
    )
    memory_mb: int = setting("SHELL_MEMORY_MB", 2048, "Memory cap", ge=16)
    processes: int = setting("SHELL_MAX_PROCESSES", 256, "Process cap", ge=4)
    file_mb: int = setting("SHELL_MAX_FILE_MB", 1024, "The largest file that a command may write", ge=1)


class Telegram(Group):
    """Telegram"""

    token: SecretStr | None = setting("TELEGRAM_BOT_TOKEN", None, "From @BotFather")
    enabled: bool = setting("TELEGRAM_ENABLED", True, "On once there is a token")
    allowed_users: TelegramIds = setting("TELEGRAM_ALLOWED_USERS", [], "The first is the owner; empty admits nobody")
    api_url: WebAddress = setting("TELEGRAM_API_URL", "https://api.telegram.org", "The Bot API server")


class Http(Group):
    """HTTP"""

    host: str = setting("BOT_HTTP_HOST", "127.0.0.1", "Where `serve` listens")
    port: int = setting("BOT_HTTP_PORT", 8080, "Its port", ge=0, le=65535)
    token: SecretStr | None = setting("BOT_HTTP_TOKEN", None, "Unset, one is made and kept in `secrets.env`")


@dataclass(frozen=True)
class Settings:
    places: Places
    agent: Agent
    models: Models
    compaction: Compaction
    skills: Skills
    shell: Shell
    telegram: Telegram
    http: Http
    variables: Mapping[str, str] = field(repr=False)
    """Every name from every source, for providers' keys and skills' requirements."""
    files: tuple[Path, ...]
    """The files that were read, which tools must never see."""
