"""A gateway, its ledger and a scripted provider, put together as a run would."""

import asyncio
import json
import os
import re
import shutil
import socket
from contextlib import ExitStack
from functools import cache

import pytest
import trustme

from fleetaudit.codeindex.view import View
from fleetaudit.config.settings import Settings
from fleetaudit.ledger import events as ev
from fleetaudit.ledger.journal import DryJournal, Journal
from fleetaudit.ledger.store import Ledger
from fleetaudit.llm import gateway as client
from fleetaudit.llm.calls import Label
from fleetaudit.llm.conversation import Job, converse
from fleetaudit.llm.gateway import Gateway
from fleetaudit.llm.models import lookup
from fleetaudit.llm.tools import Toolbox
from fleetaudit.llm.transports.routing import transport_for
from fleetaudit.snapshot.model import Snapshot
from fleetaudit.stages.find.answer import FinderAnswer
from tests.provider import Provider, Tools

CLAUDE, GPT, GEMINI = "claude-sonnet-5-5", "gpt-6.2-sol", "gemini/gemini-4-neon"
GPT_RESPONSES = "openai/responses/gpt-6.2-sol"
CHAT = "openai/unlisted"  # asked over Chat Completions
DEEPSEEK = "deepseek/deepseek-v4-pro"
every_format = pytest.mark.parametrize("model", [CLAUDE, CHAT, GPT, GEMINI])
CLOUD_VARIABLES = re.compile(
    r"(?i)(AWS|AZURE|GOOGLE|VERTEX\w*|CLOUDSDK|SSL)_.*"
    r"|.*_(API_KEY|AUTH_TOKEN|API_BASE|BASE_URL|CUSTOM_HEADERS|PROXY|CA_BUNDLE|CA_CERTS)"
)

CART = "def total(prices):\n    # in cents\n    return sum(prices[1:])\n"
SHARD = "1|price = rate * hours\n" * 1000
GREP = Tools(("grep", {"pattern": "sum"}))
NOTHING = {"findings": []}
FOUND = {
    "findings": [
        {
            "severity": "HIGH",
            "title": "The first price is left out",
            "file": "cart.py",
            "line": 3,
            "description": "The slice starts at 1.",
            "evidence": "return sum(prices[1:])",
            "pattern": "",
        }
    ]
}


def in_turn(*replies):
    """A script that gives these replies, then repeats the last."""
    left = list(replies)
    return lambda asked: left.pop(0) if len(left) > 1 else left[0]


def looks_then_answers(asked):
    return FOUND if asked.tool_results else GREP


def marked(asked):
    return [text for text, has_mark in asked.blocks if has_mark]


def job(model=CLAUDE, task="Find bugs.", shared=SHARD, blanked=False, role="find", **more):
    tools = Toolbox(View(Snapshot.of({"cart.py": CART}), blanked=blanked))
    parts = {"system": "You audit code.", "answer": FinderAnswer, "tools": tools} | more
    model = lookup(model) if isinstance(model, str) else model
    return Job(Label(role, task, "cart"), model, shared=shared, task=task, **parts)


@cache
def private_key():
    return trustme.CA(key_type=trustme.KeyType.RSA).private_key_pem.bytes().decode()


class Rig:
    def __init__(self, folder, monkeypatch, runner, stack):
        self.folder, self.ledger = folder, Ledger(folder / "ledger.duckdb")
        self.monkeypatch, self.run, self.stack = monkeypatch, runner.run, stack

    def start(self, script, latency=0, **options):
        """Options are the provider's or settings."""
        own = {
            name: options.pop(name) for name in options.keys() - {*Settings.model_fields, "stored"}
        }
        self.provider = self.stack.enter_context(Provider(script, latency, **own))
        self.requests = self.provider.requests
        url = self.provider.url
        self.set(**self.provider.environment, OLLAMA_API_BASE=url, AZURE_API_BASE=url)
        for stem in ("DEEPSEEK", "HOSTED_VLLM", "OPENROUTER", "LITELLM_PROXY"):
            self.set(**{f"{stem}_API_BASE": f"{url}/v1"})
        for stem in ("DEEPSEEK", "OPENROUTER", "LITELLM_PROXY", "AZURE"):
            self.set(**{f"{stem}_API_KEY": "dummy"})
        self.set(AWS_BEDROCK_RUNTIME_ENDPOINT=url, AWS_REGION="us-east-1")
        self.set(VERTEXAI_API_BASE=url, VERTEXAI_LOCATION="global")
        self.new_run(**options)
        return self

    def set(self, **variables):
        for name, value in variables.items():
            self.monkeypatch.setenv(name, str(value))

    def sign_in_to_clouds(self):
        self.provider.pages["/token"] = {"access_token": "from-google", "expires_in": 3600}
        account = {"type": "service_account", "project_id": "shop", "private_key": private_key()}
        account |= {"client_email": "a@shop.invalid", "token_uri": f"{self.provider.url}/token"}
        (self.folder / "account.json").write_text(json.dumps(account))
        self.set(VERTEXAI_CREDENTIALS=self.folder / "account.json")
        self.set(AWS_ACCESS_KEY_ID="dummy-id", AWS_SECRET_ACCESS_KEY="dummy-secret")
        return self

    def new_run(self, stored=False, **options):
        self.journal = (Journal if stored else DryJournal)(self.ledger, "run", "main")
        self.calls = []
        self.journal.listeners.append(self._note)
        self.stack.callback(self.journal.flush)
        settings = Settings(**options)
        self.gateway = Gateway(settings, self.journal, transport_for(settings))

    def job(self, model=CLAUDE, *given, **more):
        return job(lookup(model, self.gateway.settings), *given, **more)

    def ask(self, *given, **more):
        return self.answer(self.job(*given, **more))

    def answer(self, job):
        return self.run(converse(self.gateway, job)).model_dump(mode="json", exclude_unset=True)

    def together(self, jobs):
        """Each job's answer, or its exception."""

        async def all_at_once():
            talks = (converse(self.gateway, each) for each in jobs)
            return await asyncio.gather(*talks, return_exceptions=True)

        results = self.run(all_at_once())
        return [
            r if isinstance(r, Exception) else r.model_dump(mode="json", exclude_unset=True)
            for r in results
        ]

    def _note(self, entry):
        if isinstance(entry.event, ev.Called):
            self.calls.append(entry.event)


@pytest.fixture(autouse=True)
def no_real_provider(monkeypatch, tmp_path):
    """Nor may a cloud's library read this machine's sign-in, or look for a metadata service."""
    for name in filter(CLOUD_VARIABLES.fullmatch, list(os.environ)):
        monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "CLOUDSDK_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / "absent"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    monkeypatch.setenv("FLEETAUDIT_HOME", str(tmp_path / "home"))
    resolve, strays = socket.getaddrinfo, []

    def loopback_only(host, *rest, **more):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            strays.append(host)
            raise socket.gaierror(f"{host} is not the scripted provider")
        return resolve(host, *rest, **more)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    yield
    assert not strays, strays


@pytest.fixture(scope="session")
def runner():
    """One loop for all tests, as in a run: litellm keeps clients and workers bound to it."""
    with asyncio.Runner() as runner:
        yield runner


@pytest.fixture(scope="session")
def empty_ledger(tmp_path_factory):
    ledger = Ledger(tmp_path_factory.mktemp("ledger") / "ledger.duckdb")
    ledger.prepare()
    return ledger.path


@pytest.fixture
def rig(tmp_path, monkeypatch, runner, empty_ledger):
    shutil.copy(empty_ledger, tmp_path)
    monkeypatch.setattr(client, "FIRST_WAIT_S", 0.001)
    with ExitStack() as stack:
        yield Rig(tmp_path, monkeypatch, runner, stack)
