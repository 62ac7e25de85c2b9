"""Scripted models with prices, behind the real registry, router, gateway and store."""

import json
import sys

from storyproof.models import gateway
from storyproof.models.provider import Outage
from tests.cli.running import storyproof
from tests.models.scripted import Scripted


def garbled(request):
    return "no idea"


def down(request):
    raise Outage("model_unavailable", "it answered 503; try again later")


class Market:
    """The models of the project in `root`. `asked` has the name of each one that was sent a request, in order."""

    def __init__(self, root, monkeypatch):
        self.root, self.scripts, self.asked = root, {}, []
        self._models, self._settings = {}, {"models.retries": 0}
        monkeypatch.chdir(root)
        monkeypatch.setattr(gateway, "make_provider", self._provider(gateway.make_provider))

    def offer(self, name, script, price=0, *, hosted=False, parameters=10**11):
        self.scripts[name], self._models[name] = script, (price, hosted, parameters)
        self.set()

    def set(self, **settings):
        self._settings |= {name.replace("_", ".", 1): value for name, value in settings.items()}
        lines = {"routing.models": [f"command:{name}" for name in self._models], **self._settings}
        for name, (price, hosted, _) in self._models.items():
            lines |= {f"models.commands.{name}.run": [sys.executable], f"models.commands.{name}.local": not hosted}
            if price is not None:
                lines |= {f'models.prices."command:{name}".{way}': price for way in ("input", "output")}
        (self.root / "storyproof.toml").write_text("".join(f"{k} = {json.dumps(v)}\n" for k, v in lines.items()))

    def callers(self):
        """Who has been asked since this was last called."""
        names, self.asked[:] = list(dict.fromkeys(self.asked)), []
        return names

    def _provider(self, real):
        def make(full_name, settings, *arguments, **options):
            if (name := full_name.removeprefix("command:")) not in self._models:
                return real(full_name, settings, *arguments, **options)

            def answer(request):
                self.asked.append(name)
                return self.scripts[name](request)

            _, hosted, parameters = self._models[name]
            provider = Scripted(answer, settings, hosted=hosted, parameters=parameters)
            provider.name = full_name
            return provider

        return make


def report(model, category, *outcomes):
    for succeeded in outcomes:
        ran = storyproof("models", "outcome", model, "--category", category, "--succeeded" if succeeded else "--failed")
        assert ran.status == 0, ran.stderr


def rows():
    return {(row["model"], row["category"]): row for row in storyproof("models", "list", "--json").json["models"]}


def scores():
    """The score, the samples and what was not counted, by model and category."""
    return {key: (row["score"], row["samples"], row["not_counted"]) for key, row in rows().items()}


def steps():
    """The stored decisions, the oldest first."""
    decisions = storyproof("models", "why", "--json").json["decisions"]
    return [(decision["step"], decision["model"]) for decision in reversed(decisions)]
