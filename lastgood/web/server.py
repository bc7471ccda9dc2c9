"""Serve the page with waitress."""

import gc
import logging
import socket

import waitress

from lastgood.runner.project import Project
from lastgood.web.address import Address
from lastgood.web.app import create_app
from lastgood.web.source import Source

MAX_REQUEST = 100_000  # bytes; the largest form is a reviewer's note


def serve(project: Project, address: Address, listener: socket.socket) -> None:
    """Returns on Ctrl-C."""
    source = Source(project)
    app = create_app(source, address)
    # Done now, while a first request waits in the socket's queue, so that no later one pays for it.
    for name in app.jinja_env.list_templates():
        app.jinja_env.get_template(name)
    source.refresh()
    source.grid.rows(list(source.project.config.jobs), source.grid.nights())
    gc.freeze()
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    waitress.serve(
        app, sockets=[listener], threads=8, ident="lastgood", max_request_body_size=MAX_REQUEST, _quiet=True
    )
