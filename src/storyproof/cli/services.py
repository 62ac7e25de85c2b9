"""The options that name a web service."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

_OPTIONS = (
    click.option("--app", metavar="MODULE:NAME", help="An ASGI or WSGI application to test in process."),
    click.option("--base-url", metavar="URL", help="A running server to test. The best verdict is then passed."),
    click.option("--allow-writes", is_flag=True, default=None, help="Let requests that write go to --base-url."),
    click.option(
        "--openapi", type=click.Path(path_type=Path), help="The API's document.  [default: the service's own]"
    ),
    click.option("--page", metavar="PATH", help="The page for criteria that name none.  [default: /]"),
)


def service_options(function: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        function = option(function)
    return function


def service_flags(options: dict[str, Any]) -> dict[str, Any]:
    """Take these options out of a command's arguments, as settings."""
    return {f"services.{name}": options.pop(name) for name in ("app", "base_url", "allow_writes", "openapi", "page")}
