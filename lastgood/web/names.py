"""A job's or a member's name in an address."""

from urllib.parse import unquote

from werkzeug.routing import BaseConverter

from lastgood.series import named


class SeriesName(BaseConverter):
    """A key may hold a slash. Servers decode %2F before they route, so it is escaped twice."""

    def to_python(self, value: str) -> str:
        return unquote(value)

    def to_url(self, value: object) -> str:
        return super().to_url(named(str(value)).file_name)
