"""Turn an error into one message and an exit status."""

import os
import sys
from collections.abc import Callable

import click

from lastgood.cli.base import App
from lastgood.errors import Refused, UsageError
from lastgood.logs import printable
from lastgood.resilience.errors.verdict import Failure


def plainly(app: App, action: Callable[[], int | None]) -> int:
    try:
        return action() or 0
    except (click.ClickException, click.Abort, click.exceptions.Exit):
        raise
    except BrokenPipeError:  # as in `lastgood logs job | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except UsageError as error:
        text, status = str(error), 2
    except (Refused, Failure, OSError) as error:
        text, status = str(error), 1
    except Exception:
        import traceback

        text, status = f"internal error\n{traceback.format_exc()}", 1
    click.echo(f"lastgood: {printable(app.mask(text))}", err=True)
    return status
