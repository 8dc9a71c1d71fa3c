"""All of the wiring. Nothing is built, and no heavy library is loaded, until it is first asked for."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from golemcore.startup import not_importing

# It loads these to support @inject, which we never use.
with not_importing("fastapi.params", "starlette.requests", "pydantic_settings"):
    from dependency_injector.containers import DeclarativeContainer
    from dependency_injector.providers import Callable as Call
    from dependency_injector.providers import Dependency, Factory, List, Singleton

from golemcore.adapters.inbound.http.server import HttpService
from golemcore.adapters.inbound.terminal.chat import TerminalChat
from golemcore.adapters.outbound.clock import SystemClock
from golemcore.adapters.outbound.embedding.onnx import OnnxEncoder
from golemcore.adapters.outbound.files.notes import NoteFiles
from golemcore.adapters.outbound.files.prompts import PromptFolder
from golemcore.adapters.outbound.files.skills import SkillFolders
from golemcore.adapters.outbound.files.workspace import Workspace, bundled
from golemcore.adapters.outbound.llm.catalog import Catalog
from golemcore.adapters.outbound.llm.direct import DirectTransport
from golemcore.adapters.outbound.llm.endpoints import Endpoints
from golemcore.adapters.outbound.llm.gateway import ModelGateway
from golemcore.adapters.outbound.llm.litellm import LiteLlmTransport
from golemcore.adapters.outbound.llm.local.server import LocalServer
from golemcore.adapters.outbound.llm.table import ModelTable
from golemcore.adapters.outbound.recall import FullTextRecall
from golemcore.adapters.outbound.sandbox.runner import ProcessSandbox
from golemcore.adapters.outbound.storage.database import Database
from golemcore.adapters.outbound.storage.inbox import SqlInbox
from golemcore.adapters.outbound.storage.journal import SqlJournal
from golemcore.adapters.outbound.storage.ledger import SqlLedger
from golemcore.adapters.outbound.storage.outbox import SqlOutbox
from golemcore.adapters.outbound.storage.preferences import SqlPreferences
from golemcore.domain.briefings import MemoryBriefing, SkillBriefing, TimeBriefing
from golemcore.domain.caller import ModelCaller
from golemcore.domain.commands import conversation as conversation_commands
from golemcore.domain.commands import preferences as preference_commands
from golemcore.domain.commands import reports
from golemcore.domain.commands.registry import Commands, command
from golemcore.domain.compaction import Compactor
from golemcore.domain.conversations import Conversations
from golemcore.domain.courier import Courier
from golemcore.domain.events import Events
from golemcore.domain.loop import AgentLoop
from golemcore.domain.ports.channels import Service
from golemcore.domain.prompt import PromptBuilder
from golemcore.domain.recorder import Recorder
from golemcore.domain.stops import Stops
from golemcore.domain.systems.auto_compaction import AutoCompactionSystem
from golemcore.domain.systems.context_building import ContextBuildingSystem
from golemcore.domain.systems.dynamic_tier import DynamicTierSystem
from golemcore.domain.systems.input_sanitization import InputSanitizationSystem
from golemcore.domain.systems.llm_execution import LlmExecutionSystem
from golemcore.domain.systems.memory_persist import MemoryPersistSystem
from golemcore.domain.systems.rag_indexing import RagIndexingSystem
from golemcore.domain.systems.response_routing import ResponseRoutingSystem
from golemcore.domain.systems.skill_pipeline import SkillPipelineSystem
from golemcore.domain.systems.skill_routing import SkillRoutingSystem
from golemcore.domain.systems.tool_execution import ToolExecutionSystem
from golemcore.domain.tools import Toolbox
from golemcore.domain.windows import Windows
from golemcore.routing.classifier import Classifier
from golemcore.routing.index import SkillIndex
from golemcore.routing.router import HybridRouter
from golemcore.routing.tiers import is_code_work
from golemcore.security.folders import Folders
from golemcore.security.secrets import Secrets
from golemcore.security.unicode import reveal
from golemcore.settings import Settings
from golemcore.tools import filesystem
from golemcore.tools.datetime import datetime_
from golemcore.tools.function import FunctionTool
from golemcore.tools.shell import shell
from golemcore.usage.meter import UsageMeter

if TYPE_CHECKING:
    from fastapi import FastAPI


def _telegram(*needs: Any) -> Service:
    from golemcore.adapters.inbound.telegram.service import TelegramService

    return TelegramService(*needs)


def _api(*needs: Any) -> "FastAPI":
    from golemcore.adapters.inbound.http.api import create_api

    return create_api(*needs)


def _http_token(settings: Settings, workspace: Workspace, secrets: Secrets) -> str:
    token = settings.http.token.get_secret_value() if settings.http.token else workspace.make_secret("BOT_HTTP_TOKEN")
    secrets.add(token)
    return token


def _sandbox(settings: Settings) -> ProcessSandbox:
    shell, places = settings.shell, settings.places
    return ProcessSandbox(
        preferred=shell.sandbox,
        hidden=[places.workspace, places.sandbox, *settings.files],
        memory_mb=shell.memory_mb,
        processes=shell.processes,
        file_mb=shell.file_mb,
    )


def _channels(settings: Settings, telegram: Callable[[], Service]) -> list[Service]:
    return [telegram()] if settings.telegram.token and settings.telegram.enabled else []


class Container(DeclarativeContainer):
    settings = Dependency(Settings)
    _of = settings.provided

    workspace = Singleton(Workspace, _of.places.workspace)
    _in_workspace, _in_cache = workspace.provided.root.joinpath, workspace.provided.cache.joinpath
    clock = Singleton(SystemClock, _of.agent.timezone)
    secrets = Singleton(Secrets, _of.variables)
    events = Singleton(Events, secrets)

    # Storage
    database = Singleton(Database, workspace)
    inbox = Singleton(SqlInbox, database, clock)
    journal = Singleton(SqlJournal, database, clock)
    outbox = Singleton(SqlOutbox, database)
    preferences = Singleton(SqlPreferences, database)
    ledger = Singleton(SqlLedger, database, clock)
    recorder = Singleton(Recorder, journal, preferences)

    # Models
    endpoints = Singleton(Endpoints, _of.models, _of.variables)
    direct = Singleton(DirectTransport, _of.models.timeout)
    litellm = Singleton(LiteLlmTransport, endpoints, _of.variables, _of.models.timeout)
    local = Singleton(LocalServer, _in_cache.call("models"))
    model_table = Singleton(ModelTable, _in_workspace.call("models.json"))
    catalog = Singleton(Catalog, _of.models, _of.variables, model_table, endpoints, direct, local)
    llm = Singleton(ModelGateway, endpoints, direct, litellm, local)
    windows = Singleton(Windows)
    meter = Singleton(UsageMeter, ledger)
    caller = Singleton(ModelCaller, llm, catalog, windows, meter, clock, _of.models)
    encoder = Singleton(OnnxEncoder)

    # Skills
    _bundled_skills = Call(lambda enabled: bundled("skills") if enabled else None, _of.skills.builtin)
    library = Singleton(SkillFolders, _in_workspace.call("skills"), _bundled_skills)
    skill_index = Singleton(SkillIndex, library, encoder)
    classifier = Singleton(Classifier, caller, catalog, _of.skills.classifier_model)
    router = Singleton(HybridRouter, library, skill_index, classifier, _of.skills.classifier_timeout)

    # Memory
    prompt_files = Singleton(PromptFolder, _in_workspace.call("prompts"), _of.agent.bot_name)
    notes = Singleton(NoteFiles, _in_workspace.call("memory"))
    recall = Singleton(FullTextRecall, _in_cache.call("recall.db"), journal, clock)
    compactor = Singleton(Compactor, caller, catalog, windows, recorder)

    # Tools
    folders = Singleton(Folders, _of.places.sandbox)
    sandbox = Singleton(_sandbox, settings)
    tools = List(
        Factory(FunctionTool, filesystem.filesystem, reads=filesystem.only_reads, folders=folders),
        Factory(FunctionTool, shell, reads=True, sandbox=sandbox, folders=folders, settings=_of.shell),
        Factory(FunctionTool, datetime_, reads=True, clock=clock),
    )
    toolbox = Singleton(Toolbox, tools)

    # The pipeline
    briefings = List(
        Factory(TimeBriefing, clock),
        Factory(SkillBriefing, library),
        Factory(MemoryBriefing, notes, recall),
    )
    builder = Singleton(PromptBuilder, prompt_files, toolbox, briefings)
    courier = Singleton(Courier, outbox, clock)
    systems = List(
        Factory(InputSanitizationSystem, reveal, secrets, _of.agent.max_input_length),
        Factory(SkillRoutingSystem, router, _of.skills.matcher),
        Factory(AutoCompactionSystem, compactor, builder, caller, windows, clock, _of.compaction),
        Factory(ContextBuildingSystem, builder, caller, recorder),
        Factory(DynamicTierSystem, is_code_work, _of.models.dynamic_tier),
        Factory(LlmExecutionSystem, caller, recorder, events, _of.agent),
        Factory(ToolExecutionSystem, toolbox, recorder, events, secrets),
        Factory(MemoryPersistSystem, notes, clock, secrets),
        Factory(RagIndexingSystem, recall),
        Factory(SkillPipelineSystem, library, recorder),
        Factory(ResponseRoutingSystem, recorder, courier, events, secrets),
    )
    loop = Singleton(AgentLoop, systems, recorder, events)

    # Chat commands
    stops = Singleton(Stops)
    chat_commands = List(
        Factory(command, conversation_commands.new, recorder=recorder),
        Factory(command, conversation_commands.reset, recorder=recorder, preferences=preferences),
        Factory(command, conversation_commands.compact, compactor=compactor),
        Factory(command, conversation_commands.stop, passes_queue=True, stops=stops),
        Factory(command, preference_commands.settings, preferences=preferences),
        Factory(command, preference_commands.model, preferences=preferences, catalog=catalog),
        Factory(command, preference_commands.debug, preferences=preferences),
        Factory(command, reports.skills, passes_queue=True, library=library),
        Factory(command, reports.tools, passes_queue=True, toolbox=toolbox),
        Factory(command, reports.tokens, passes_queue=True, ledger=ledger, clock=clock),
        Factory(command, reports.whoami, passes_queue=True),
        Factory(
            command,
            reports.status,
            passes_queue=True,
            caller=caller,
            builder=builder,
            windows=windows,
            files=prompt_files,
            sandbox=sandbox,
        ),
    )
    commands = Singleton(Commands, chat_commands)

    # Ways in
    conversations = Singleton(Conversations, inbox, loop, commands, stops, events, clock)
    terminal = Factory(TerminalChat, conversations=conversations, stops=stops, workspace=workspace)
    telegram = Singleton(_telegram, _of.telegram, conversations, courier, events, clock)
    channels = Singleton(_channels, settings, telegram.provider)
    http_token = Singleton(_http_token, settings, workspace, secrets)
    api = Factory(_api, conversations, channels, http_token, _of.agent.max_input_length)
    http = Singleton(HttpService, _of.http, api.provider, conversations)
