"""Every way in which a secret comes in, crossed with every way in which a job lets it out."""

import json

import pytest

from lastgood.config.secrets import find_secrets
from lastgood.masking import Masker
from lastgood.resilience.errors.classify import classify
from lastgood.runner.process.capture import AttemptLog

SECRETS = {
    "in a setting": "Zq81LmvT0aXw55KdrP",
    "in the env file": "h7Gf2MnB9cVx4Ts6Ye",
    "inherited": 'u3"Rj\\8Wp é5NdQk1Lz',
    "a URL's password": "Xo4/bH7sE2@yCm9Ua",
    "a URL's token": "Ki6Dw0Fq3Vn8Jt5Rb2Mx7",
    "a URL's parameter": "Ay9Pc4Sg1Hl7Ze0Wo",
    "a line of a key": "MIIEvQIBADANBgkqhkiG9w0B",
}
CONFIG = """
[llm.default]
model = "m"
base_url = "http://127.0.0.1:9/v1"
api_key = "Zq81LmvT0aXw55KdrP"
[defaults]
retries = 1
retry_delay = 0
env.STORE = "postgresql://me:Xo4%2FbH7sE2%40yCm9Ua@127.0.0.1:9/shop"
env.REPO = "https://Ki6Dw0Fq3Vn8Jt5Rb2Mx7@127.0.0.1:9/repo?access_token=Ay9Pc4Sg1Hl7Ze0Wo"
[jobs.shell]
command = '''set -x; env
cat secrets.json .env; : "$STORE" "$REPO"; echo "error: $PLAIN $STORE" >&2; exit 1'''
[jobs.python]
call = "job:main"
[jobs.cut]
call = "job:cut"
[jobs.invalid]
call = "job:invalid"
output = "out/a.csv"
[jobs.held]
call = "job:held"
output = "out/b.txt"
"""
JOB = """
import json, os, time
secrets = json.load(open("secrets.json"))

def main(run):
    for secret in secrets:
        for stream in (1, 2):
            os.write(stream, secret[:9].encode()); time.sleep(0.01)
            os.write(stream, secret[9:].encode() + b"\\n")
        run.log.info(f"using {secret}", nested={secret: [secret]})
    try:
        {}[secrets[2]]
    except KeyError:
        run.log.exception("no luck")
        raise RuntimeError(" ".join(secrets))

def cut(run):
    raise RuntimeError("x" * 468 + secrets[0])

def invalid(run):
    return "Error: " + "x" * 78 + secrets[1]

def held(run):
    run.hold(f"look at {secrets}")
    return "text"
"""


def pieces():
    """Of the start and of the end, since a cut leaves those."""
    return {piece for secret in SECRETS.values() for piece in (secret[:9], secret[-9:])}


def test_no_secret_reaches_the_logs_the_ledger_or_the_terminal(site):
    site.env["SERVICE_TOKEN"] = SECRETS["inherited"]
    site.write(
        ".env", 'PLAIN=h7Gf2MnB9cVx4Ts6Ye\nPEM="-----BEGIN-----\nMIIEvQIBADANBgkqhkiG9w0B\n-----END-----"'
    )
    site.write("secrets.json", json.dumps(list(SECRETS.values())))
    site.write("job.py", JOB)
    site.configure(CONFIG)
    commands = ["run --all", "status", "logs python --json"]
    shown = [site.cli(*words.split(), status=None) for words in commands]
    assert [run.status for run in site.runs()].count("failed") == 4 and "***" in shown[2].stdout
    places = {words: done.stdout + done.stderr for words, done in zip(commands, shown, strict=True)}
    for file in (*site.root.glob(".lastgood/logs/*/*"), *site.root.glob(".lastgood/ledger.db*")):
        places[file.name] = file.read_text(errors="replace")
    forms = {form for piece in pieces() for form in (piece, json.dumps(piece)[1:-1])}
    assert [(place, form) for place, text in places.items() for form in forms if form in text] == []


@pytest.mark.parametrize(
    "before", [0, 16_375, 65_530, 999_995], ids=["first", "long_line", "tail", "unbroken"]
)
@pytest.mark.parametrize("cap", [10_000_000, 5000])
def test_a_secret_is_masked_wherever_reads_and_limits_divide_it(tmp_path, before, cap):
    secret = SECRETS["in a setting"]
    for split in (1, 9, 17):
        log = AttemptLog(tmp_path / "log", cap, Masker([secret]), lambda event: None)
        for chunk in ("x" * before + secret[:split], secret[split:] + "y" * (65_536 - split), "\n" + secret):
            log.output("stderr", chunk.encode())
        log.end_of_output()
        log.close()
        lines = (tmp_path / "log").read_text().splitlines()
        text = "".join(json.loads(line)["event"] for line in lines) + log.tail("stderr")
        assert "***" in text and not any(secret[n : n + 4] in text for n in range(len(secret) - 3))


def test_a_message_keeps_its_words_and_hosts_but_no_end_of_a_secret():
    mask = Masker(["Zq81LmvT0aXw55KdrP", "https://hooks.example.com/T0123/B4567abcdefg"])
    said = "'Zq81LmvT0aX… and ...T0aXw55KdrP' from https://hooks.example.com/T0123/B456"
    assert mask.deep({"message": said})["message"] == "'***… and ...***' from https://hooks.example.com***"


def test_dates_and_job_names_in_the_env_file_stay_readable_and_no_field_spoils_a_log(site):
    site.write(".env", "SINCE=2027-03-02\nSTAGE=production\nPIN_SECRET=+00:00\n")
    site.write(
        "jobs.py", "def job(run):\n    run.log.info('took', time=3, stream='b')\n    raise SystemExit(65)\n"
    )
    site.configure('[jobs.production-db]\nschedule = "@daily"\ncall = "jobs:job"').run("production-db")
    shown = site.cli("logs", "production-db").stdout
    assert "lastgood run production-db --date 2027-03-02" in shown and "time_=3" in shown


@pytest.mark.parametrize(
    "command",
    [
        "tool --password=Inl1neS3cret",
        "tool '--password=Inl1neS3cret'",
        "tool --db-password \\\n  'Inl1neS3cret'",
        "tool --token Inl1neS3cret",
        "tool -api-key Inl1neS3cret",
        "java -Ddb.password=Inl1neS3cret",
        "# the shop's dump\n/usr/bin/mysqldump -u me -p'Inl1neS3cret' shop|gzip",
        "PGPASSWORD=Inl1neS3cret pg_dump shop",
        'export RESTIC_PASSWORD="Inl1neS3cret"; restic backup',
        'P=Inl1neS3cret; mysql -p"$P"',
        'tool --password "${UNSET:-Inl1neS3cret}"',
        "ssh box 'PGPASSWORD=Inl1neS3cret pg_dump shop'",
        "ssh box \"sh -c 'mariadb-dump -pInl1neS3cret shop'\"",
        'echo "$(curl -fsSu me:Inl1neS3cret host)"',
        "curl --user me:Inl1neS3cret host",
        "curl -H 'Authorization: Bearer Inl1neS3cret' host",
        'curl -H "X-Api-Key: Inl1neS3cret" host',
        "curl -d 'password=Inl1neS3cret&user=me' host",
        """curl -d '{"password": "Inl1neS3cret"}' host""",
        'psql "host=db password=Inl1neS3cret dbname=shop"',
        "docker run -e MYSQL_PWD=Inl1neS3cret -p 3306:3306 image",
        "docker login -u me -p Inl1neS3cret",
        "sshpass -p Inl1neS3cret ssh -p 2222 box",
        "redis-cli -a Inl1neS3cret save",
        "openssl enc -pass pass:Inl1neS3cret",
    ],
)
def test_a_credential_in_a_command_is_known_wherever_it_shows(command):
    mask = Masker(find_secrets([{"command": command}], {}, {}))
    assert mask("no Inl1neS3cret on 2222 for shop") == "no *** on 2222 for shop"


@pytest.mark.parametrize(
    "command",
    [
        "mkdir -p backups; cp -pr shop backups; ssh -p2222 box; rsync -u host:shop .",
        "mysqldump -p shop; mysqldump --password shop; pg_dump --no-password shop; tool --no-password shop",
        "tool --password-file secrets --token-ttl 3600 --max-tokens 4096 --key name --bypass cache",
        'tool --password="$(cat file)" --token "$UNSET" --secret `cat file`',
        "PWD=/srv/shop sort_key=name tool; echo Password: missing",
    ],
)
def test_the_other_words_of_a_command_stay_readable(command):
    assert find_secrets([{"command": command}], {}, {}) == set()


def test_a_short_password_is_known_by_its_option():
    mask = Masker(find_secrets([{"command": "mysql -pab; curl -u me:cd host"}], {}, {}))
    assert mask("+ mysql -pab; curl -u me:cd host, about cd") == "+ mysql ***; curl *** host, about cd"


def test_no_password_of_a_command_a_probe_or_a_check_is_recorded(site):
    site.write("kept", "Fr0mAF1le")
    site.configure("""
        [defaults]
        retries = 0
        env.P = "Var1ableS3cret"
        [jobs.command]
        command = '''set -x; false --password="$(cat kept)" --token "Qu0ted'S3cret" --pass $P'''
        [jobs.probe]
        command = "true"
        wait_for = "set -x; false curl -u me:Pr0beS3cret"
        wait_for_timeout = 0
        [jobs.check]
        command = 'echo text > "$LASTGOOD_OUTPUT"'
        output = "a.txt"
        validate.command = "set -x; false mysql -pCh3ckS3cret"
    """)
    said = [site.run(job).error.message for job in ("command", "probe", "check")]
    assert all("***" in message for message in said)
    logs = [file.read_text() for file in site.root.glob(".lastgood/logs/*/*")]
    everything = json.dumps([said, logs, site.events])
    assert len(logs) == 3
    assert "S3cret" not in everything and "Fr0mAF1le" not in everything


@pytest.mark.parametrize("secret", ["Zq81LmvT0aXw55KdrP", "Zq81Lmv"])
def test_a_cut_leaves_no_part_of_a_secret(secret):
    mask = Masker([secret])
    for size in range(1, len(secret)):
        cut = classify("x" * (499 - size) + secret + "y" * 20).message
        assert mask.excerpt(cut) == "x" * (499 - size) + "***…"
    for size in range(4, len(secret)):
        assert mask(f"value='{secret[:size]}...{secret[-size:]}'") == "value='***...***'"
        assert mask.excerpt(f"it starts with '{'x' * 20}{secret[:size]}'").endswith("x***'")
        assert mask.excerpt(f"{'x' * 20}{secret[:size]}").endswith("x***")
    assert mask(f"…{secret[1:6]}…") == "…***…"


def test_words_that_only_begin_like_a_secret_stay():
    said = 'the database "shop" is in the shop, stopping...'
    assert Masker(["shop2024!", "g00dPassw"]).excerpt(said) == said
