"""Someone who has signed in to the page."""

import re
from html import unescape

from lastgood.web.address import Address, token
from lastgood.web.app import create_app
from lastgood.web.source import Source


class Visitor:
    """The page of a site, in this process and on the site's clock."""

    def __init__(self, site, compiled=None, url=None):
        self.app = create_app(Source(site.project), Address(8470, url))
        self.app.jinja_env.bytecode_cache = compiled
        self.token = token(site.project.config.state)
        self.client = self.app.test_client()
        self.client.get(f"/?token={self.token}")
        with self.client.session_transaction() as session:
            self.csrf = session["csrf"]

    def get(self, url, status=200):
        response = self.client.get(url, follow_redirects=True)
        assert response.status_code == status, response.text
        return response

    def read(self, url, status=200):
        return words(self.get(url, status).text)

    def post(self, url, **form):
        """Press a button, and read the page that it leads to."""
        response = self.client.post(url, data={"csrf": self.csrf, **form}, follow_redirects=True)
        assert response.status_code == 200, response.text
        return words(response.text)


def words(html):
    return " ".join(unescape(re.sub(r"<[^>]+>", "", re.sub(r"</(dt|dd|t[dh]|b)>", " ", html))).split())
