"""The option that sends sandboxed work to a cluster."""

import click

executor_option = click.option(
    "--executor",
    metavar="URL",
    callback=lambda context, option, address: None if address == "local" else address,
    help="A Dask scheduler to work on: dask://HOST:PORT or dask+tls://HOST:PORT.  [default: local]",
)
