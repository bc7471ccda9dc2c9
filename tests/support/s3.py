"""A throw-away S3 server on loopback, SeaweedFS, and a front for it that can fail as stores do."""

import http.client
import itertools
import json
import os
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path

from tests.support.site import until

KEY, SECRET = "dummy-access-key", "dummy-secret-key"


def missing():
    """Why no server can be started here, or None."""
    if not shutil.which("weed"):
        return "SeaweedFS is not installed (no weed)"
    return None if find_spec("boto3") else "the s3 extra is not installed"


def variables(endpoint):
    """With these, boto3 looks for no other host, key or file, and does not wait between tries."""
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ENDPOINT_URL_S3": endpoint,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_MAX_ATTEMPTS": "1",
    }


def env_file(endpoint):
    return "".join(f"{name}={value}\n" for name, value in variables(endpoint).items())


def _free_ports(count):
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [one.getsockname()[1] for one in sockets]


class Seaweed:
    def __enter__(self):
        self.folder, self._names = Path(tempfile.mkdtemp(prefix="lastgood-s3-")), itertools.count()
        parts = [
            f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")
        ]
        ports = dict(zip(parts, _free_ports(len(parts)), strict=True))
        self.port = ports["s3.port"]
        self.endpoint = f"http://127.0.0.1:{self.port}"
        user = {
            "name": "test",
            "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
            "actions": ["Admin"],
        }
        (self.folder / "users.json").write_text(json.dumps({"identities": [user]}))
        settings = ports | {"dir": self.folder, "ip": "127.0.0.1", "ip.bind": "127.0.0.1", "s3": "true"}
        settings |= {"master.telemetry": "false", "master.peers": "none", "s3.port.iceberg": 0}
        settings |= {"master.volumeSizeLimitMB": 1024, "volume.max": 2000, "volume.preStopSeconds": 0}
        settings |= {"filer.localSocket": self.folder / "f.sock", "s3.localSocket": self.folder / "s.sock"}
        settings |= {"s3.config": self.folder / "users.json"}
        command = ["weed", "server", *(f"-{name}={value}" for name, value in settings.items())]
        env = {"PATH": os.environ["PATH"], "WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}  # not 7 for each bucket
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, env=env, stdout=log, stderr=log)
        try:
            self.client = client(self.endpoint)
            until(self._answers)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder)

    def _answers(self):
        from botocore.exceptions import BotoCoreError, ClientError

        assert self.process.poll() is None, (self.folder / "log").read_text()
        with suppress(BotoCoreError, ClientError):
            return self.bucket().write("ready", bytes(1 << 20))  # a small one needs no volume server
        return False

    def bucket(self):
        """A new, empty one."""
        self.client.create_bucket(Bucket=(name := f"bucket{next(self._names)}"))
        return Objects(self.endpoint, name, self.client)


def client(endpoint):
    import boto3
    from botocore.config import Config

    config = Config(
        retries={"total_max_attempts": 1},
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
        defaults_mode="legacy",
    )
    session = boto3.Session(KEY, SECRET, region_name="us-east-1")
    return session.client("s3", endpoint_url=endpoint, config=config)


class Objects:
    """A bucket, as someone other than lastgood reads and writes it."""

    def __init__(self, endpoint, name, connected=None):
        self.endpoint, self.name, self.url = endpoint, name, f"s3://{name}"
        self.client = connected or client(endpoint)

    def write(self, key, content):
        return self.client.put_object(Bucket=self.name, Key=key, Body=content)

    def bytes(self, key):
        try:
            return self.client.get_object(Bucket=self.name, Key=key)["Body"].read()
        except self.client.exceptions.NoSuchKey:
            return None

    def read(self, key):
        found = self.bytes(key)
        return None if found is None else found.decode()

    def delete(self, key):
        self.client.delete_object(Bucket=self.name, Key=key)

    def keys(self):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=self.name)
        return sorted(found["Key"] for page in pages for found in page.get("Contents", ()))

    def everything(self):
        return {key: self.bytes(key) for key in self.keys()}

    def unfinished(self):
        return self.client.list_multipart_uploads(Bucket=self.name).get("Uploads", [])


class Front(ThreadingHTTPServer):
    """Passes each request on. `rule(request)` may return a status, one with a body, or "lose" the answer."""

    def __init__(self, server):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.behind, self.endpoint = server.port, f"http://127.0.0.1:{self.server_address[1]}"
        self.rule, self.seen = lambda request: None, []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def out(self, is_out=True):
        self.rule = lambda request: 503 if is_out else None

    def handle_error(self, request, address):
        """Clients are killed on purpose."""


class _Relay(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    @property
    def completes(self):
        return self.command == "POST" and "uploadId=" in self.path

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.command, self.path))
        fate = self.server.rule(self)
        if isinstance(fate, int | tuple):
            status, content = fate if isinstance(fate, tuple) else (fate, b"")
            return self.answer(status, [("Content-Length", len(content))], content)
        behind = http.client.HTTPConnection("127.0.0.1", self.server.behind)
        behind.request(
            self.command, self.path, body, {k: v for k, v in self.headers.items() if k != "Expect"}
        )
        response = behind.getresponse()
        content = response.read()
        behind.close()
        if fate == "lose":
            self.close_connection = True
            return None
        headers = {name: value for name, value in response.getheaders() if name != "Transfer-Encoding"}
        return self.answer(response.status, ({"Content-Length": len(content)} | headers).items(), content)

    def answer(self, status, headers, content):
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass

    do_GET = do_PUT = do_POST = do_HEAD = do_DELETE = relay
