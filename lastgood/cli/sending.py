"""Commands that change something send their own notices, so that none needs a daemon."""

from contextlib import AbstractContextManager, nullcontext

import click

from lastgood.cli.base import App


def sending(app: App) -> AbstractContextManager[None]:
    from lastgood.runner import outbox

    if not outbox.in_use(app.config):
        return nullcontext()
    from lastgood.notify import foreground

    return foreground.sending(app.project, lambda text: click.echo(f"lastgood: {app.mask(text)}", err=True))
