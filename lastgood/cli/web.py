"""`web`, and the page's part of `serve --web`."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from lastgood.cli.base import App, command

if TYPE_CHECKING:
    from lastgood.daemon.sidecars import Sidecar
    from lastgood.runner.project import Project
    from lastgood.web.address import Address

F = TypeVar("F", bound=Callable[..., Any])
PORT = 8470


def address_options(function: F) -> F:
    url = click.option("--url", help="The page's address through a proxy, such as https://jobs.example.org.")
    port = click.option(
        "--port", type=click.IntRange(0, 65535), metavar="N", help=f"The page's port; 0 for any [{PORT}]."
    )
    host = click.option("--host", metavar="ADDRESS", help="What the page listens on [127.0.0.1].")
    return host(port(url(function)))


@command("web")
@address_options
@click.option("--link", is_flag=True, help="Print the link that signs you in, and stop.")
@click.option("--new-token", is_flag=True, help="Sign everyone out, print the new link, and stop.")
def web(app: App, host: str | None, port: int | None, url: str | None, link: bool, new_token: bool) -> None:
    """Serve the morning page on this machine."""
    from dataclasses import replace

    from lastgood.web.address import LOOPBACK, Address, renew_token, served_at

    state = app.config.state
    if new_token:
        renew_token(state)
    if link or new_token:
        served = served_at(state) if (host, port, url) == (None, None, None) else None
        return _give_link(app, served or Address(port or PORT, url, host or LOOPBACK))
    address = _address(app, host, port, url)
    with address.listen() as listener:
        from lastgood.web.server import serve

        address = replace(address, port=listener.getsockname()[1])
        address.remember(state)
        _announce(app, address)
        serve(app.project, address, listener)


def sidecar(app: App, host: str | None, port: int | None, url: str | None) -> "Sidecar":
    """A port that is taken stops the daemon here, with the cause. Flask loads only in the sidecar."""
    from dataclasses import replace

    from lastgood.daemon.sidecars import Sidecar

    address = _address(app, host, port, url)
    with address.listen() as listener:
        address = replace(address, port=listener.getsockname()[1])

    def work(project: "Project") -> None:
        with address.listen() as listener:
            from lastgood.web.server import serve

            serve(project, address, listener)

    address.remember(app.config.state)
    _announce(app, address)
    return Sidecar("web", work, reloads=True)


def _address(app: App, host: str | None, port: int | None, url: str | None) -> "Address":
    from lastgood.errors import require
    from lastgood.runner.recover import recover
    from lastgood.web.address import LOOPBACK, Address

    for module in ("flask", "waitress", "prometheus_client"):
        require(module, "web")
    address = Address(PORT if port is None else port, url, host or LOOPBACK)
    recover(app.project)  # an unusable ledger stops it here, with the cause
    return address


def _announce(app: App, address: "Address") -> None:
    """Print the link with its token only to a person. A service's output goes to a log, which others read."""
    if address.exposed:
        app.say(f"The page listens on {address.host} in plain HTTP. Keep the port private, or add HTTPS.")
    # A container's terminal is logged too.
    if app.json or (sys.stdout.isatty() and not address.exposed):
        return _give_link(app, address)
    from lastgood.web.address import token

    token(app.config.state)  # a damaged one stops it here, with the cause
    app.say(f"The morning page is at {address.origin}. For a link that signs you in: lastgood web --link")


def _give_link(app: App, address: "Address") -> None:
    link = address.link(app.config.state)
    if app.json:
        return app.emit({"url": link, "port": address.port})
    click.echo(f"The morning page, with a link that signs you in: {link}")  # app.say would mask the token
