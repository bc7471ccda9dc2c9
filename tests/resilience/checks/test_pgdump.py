import gzip
import subprocess

import pytest

from lastgood.resilience.checks.validate import Invalid, validate
from tests.support import postgres

pytestmark = pytest.mark.skipif(bool(postgres.missing()), reason=postgres.missing() or "")
SHOP = """
    CREATE TABLE orders (id serial PRIMARY KEY, note text);
    INSERT INTO orders (note) SELECT md5(n::text) FROM generate_series(1, 20) n;
    CREATE TABLE nothing (id int);
    CREATE MATERIALIZED VIEW totals AS SELECT count(*) FROM orders;
    SELECT lo_from_bytea(0, '%PDF-1.7 with no end'), lo_from_bytea(0, '');
"""


@pytest.fixture(scope="module")
def dump():
    with postgres.Postgres() as server:
        server.execute(SHOP)

        def dump(*options, stderr=None):
            command = [postgres.programs() / "pg_dump", "--dbname", server.url(), *options]
            return subprocess.check_output(command, stderr=stderr)

        yield dump


@pytest.mark.parametrize("options", ["-Fc", "-Fc -Z0", "-Fc --schema-only", "-Fc --data-only --inserts"])
def test_no_part_of_a_custom_dump_passes_for_the_whole(dump, check, options):
    content = dump(*options.split())
    for name in ("shop.dump", "shop.sql", "shop"):
        check(name, content)
    check("shop.dump.gz", gzip.compress(content))
    for length in {*range(6, len(content), 17), *range(len(content) - 150, len(content))}:
        with pytest.raises(Invalid, match="not whole pg_dump data"):
            check("shop.dump", content[:length])


@pytest.mark.parametrize("options", ["-Fc", "-Ft", "-Fp", "-Fp -Z6"])
def test_a_dump_is_known_under_any_name(dump, tmp_path, options):
    dump(*options.split(), "--file", path := tmp_path / "shop.backup")
    validate(path)
    path.write_bytes(path.read_bytes()[:-1500] or path.read_bytes()[:-50])
    with pytest.raises(Invalid, match="not whole"):
        validate(path)


def test_a_dump_that_went_through_a_terminal_is_invalid(dump, check):
    with pytest.raises(Invalid, match="terminal"):
        check("shop.dump", dump("-Fc").replace(b"\n", b"\r\n"))


@pytest.mark.parametrize("form", ["-Fc", "-Fp"])
@pytest.mark.parametrize("name", ["shop.dump", "shop.sql"])
def test_a_dump_with_stderr_mixed_in_is_invalid(dump, check, form, name):
    with pytest.raises(Invalid, match="pg_dump: "):
        check(name, dump(form, "--verbose", stderr=subprocess.STDOUT))
    if form == "-Fc":
        with pytest.raises(Invalid, match="other output mixed"):
            check(name, dump(form) + b"Connection closed.\n")


@pytest.mark.parametrize("level", ["-Z0", "-Z6"])
def test_a_directory_dump_needs_each_of_its_files_whole(dump, tmp_path, level):
    dump("-Fd", level, "--file", tmp_path / "shop")
    validate(tmp_path)
    for path in sorted((tmp_path / "shop").iterdir()):
        content = path.read_bytes()
        path.unlink()
        with pytest.raises(Invalid):
            validate(tmp_path)
        if level != "-Z0" or not path.name.startswith("blob"):  # a bare large object has no end marker
            path.write_bytes(content[: len(content) // 4])
            with pytest.raises(Invalid):
                validate(tmp_path)
        path.write_bytes(content)
