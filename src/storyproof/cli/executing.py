"""The option that sends sandboxed work to a cluster."""

import click


def _address(context: click.Context, option: click.Parameter, address: str | None) -> str | None:
    if address is None or address == "local":
        return None
    from storyproof.sandbox.cluster import is_private

    if not is_private(address):
        context.obj.warn(f"what is sent to {address} is not encrypted; use dask+tls://")
    return address


executor_option = click.option(
    "--executor",
    metavar="URL",
    callback=_address,
    help="A Dask scheduler to work on: dask://HOST:PORT or dask+tls://HOST:PORT.  [default: local]",
)
