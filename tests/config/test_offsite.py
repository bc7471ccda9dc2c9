import pytest

from lastgood.errors import UsageError

JOB = '[jobs.job]\ncommand = "true"\n'


@pytest.mark.parametrize(
    ("toml", "said"),
    [
        (JOB + 'output = "s3://bucket/a.txt"\nin_place = true', "cannot be written in place"),
        (JOB + 'output = "s3://bucket/folder/"', "one object"),
        (JOB + 'output = "s3://bucket"', "one object"),
        (JOB + 'output = "s3://bucket/a/../b.txt"', "cannot hold"),
        (JOB + 'output = "s3://key:secret@bucket/a.txt"', "do not go in the address"),
        (JOB + 'output = "gs://bucket/a.txt"', "a path or s3://"),
        (JOB + "keep = {}", "would keep nothing"),
        (JOB + "keep = { dayly = 7 }", "Did you mean 'daily'"),
        ('[offsite]\nurl = "ftp://host/a"', "or a folder"),
        ('[offsite]\nurl = ".lastgood/copy"', "lies inside"),
        (JOB + 'output = "out/"\n[offsite]\nurl = "out/copy"', "lies inside"),
        ('[offsite]\nurl = "/mnt/copy"\nprofile = "p"', "go with an s3"),
        ('[offsite]\nurl = "s3://bucket"\nendpoint = "127.0.0.1:9"', "endpoint must be"),
        ('[offsite]\nurl = "s3://bucket"\nencrypt_to = "AGE-SECRET-KEY-1ABC"', "public keys"),
    ],
)
def test_a_mistake_is_named(site, toml, said):
    with pytest.raises(UsageError, match=said) as raised:
        site.configure(toml)
    assert "1ABC" not in str(raised.value)
