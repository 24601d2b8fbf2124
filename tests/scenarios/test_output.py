"""The four formats, the help, and wrong usage."""
import csv
import io
import json
import re
import subprocess
import unicodedata

import pytest
from driver import VIEWS, clrsight, on_terminal, program, record, rows, view
from toolchain import ROOT, TOOL

SAMPLE = ROOT / "tests/recordings/v1-calls.clrs"
COLUMNS = {
    "info": "pid name runtime probes duration_ns exit_code lost",
    "events": "time_ns kind name duration_ns",
    "gc": "time_ns generation reason pause_ns before_bytes after_bytes",
    "methods": "method module traced reason",
    "calls": "method signature module calls self_ns total_ns",
    "trace": "thread seq depth method start_ns duration_ns args result exception",
}


def as_csv(value):
    if isinstance(value, str):
        return "'" + value if value.startswith("-") else value
    return "" if value is None else json.dumps(value)


@pytest.mark.parametrize("name", VIEWS)
def test_the_formats_agree(name):
    table = rows(name, file=SAMPLE)
    assert table and set(COLUMNS[name].split()) <= set(table[0])
    assert list(map(json.loads, clrsight(name, SAMPLE, "--format", "jsonl").stdout.splitlines())) == table
    assert list(csv.DictReader(io.StringIO(clrsight(name, SAMPLE, "--format=CSV").stdout))) == [
        {key: as_csv(value) for key, value in row.items()} for row in table]
    lines = clrsight(name, SAMPLE, "--limit", 0).stdout.splitlines()
    assert len([line for line in lines[1:] if line and not line.startswith(("Thread ", "warning"))]) == len(table)


def test_a_limit_is_always_stated():
    assert len(clrsight("events", SAMPLE).stdout.splitlines()) == 32
    assert re.search(r"\(30 of \d+ rows; --limit 0", clrsight("events", SAMPLE).stdout)
    assert "the first 30 rows" in clrsight("trace", SAMPLE).stdout
    answer = view("trace", "--limit", 2, file=SAMPLE)
    assert len(answer["rows"]) == 2 and "--limit" in answer["warnings"][0]


def test_awkward_names_stay_text():
    done = record(["--calls", "--log"], program("cases/AwkwardNames"))
    texts = {"</script><b>&amp;", "say \"hi\" and 'bye' \\", "a;b, c 12", "two\nlines\r\tend", "\x1b[31mred",
             "=1+1", "lone\ufffdhalf", "%s%n{0}\U0001F600"}
    assert texts <= {row["name"] for row in rows("events", "--kind", "thread_start")}
    assert {"=1+1.=1+1", "\x1b[31mred.\x1b[31mred"} <= {row["method"] for row in rows("calls")}
    assert [row["method"] for row in rows("trace", "--thread", "=1+1")][-1] == "AwkwardNames.Program.Take"
    assert len(rows("calls", "--callers", "ящик.άνοιγμα")) == 1
    assert not re.search("[\x00-\x09\x0b-\x1f]", done.stderr)
    for name in VIEWS:
        for form in "table", "json", "jsonl", "csv":
            text = clrsight(name, "out.clrs", "--format", form, "--limit", 0, text=False).stdout.decode()
            assert not re.search("[\x00-\x08\x0b-\x1f]", text)
        cells = list(csv.reader(io.StringIO(text)))
        assert len(cells) == len(rows(name)) + 1 and len({len(row) for row in cells}) == 1
        assert not [cell for row in cells for cell in row if cell.startswith("=")]


@pytest.mark.parametrize("name", VIEWS)
def test_a_table_fits_the_terminal(name):
    record(["--calls"], program("cases/AwkwardNames"))
    screen, code = on_terminal(name, "out.clrs", "--limit", 0, env={"COLUMNS": "100", "NO_COLOR": "1"})
    assert code == 0 and "\x1b" not in screen
    for line in screen.splitlines():
        assert sum(2 if unicodedata.east_asian_width(letter) == "W" else 1 for letter in line) <= 100
    assert "\x1b[1m" in on_terminal(name, "out.clrs")[0]


@pytest.mark.parametrize("words", [["calls", SAMPLE], ["--version"], ["calls", "--help"], ["feed", "--folder"]])
def test_output_that_cannot_be_written_is_an_error(words):
    with open("/dev/full", "w") as full:
        done = subprocess.run([TOOL, *words], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 3 and "No space left" in done.stderr


@pytest.mark.parametrize("command", ["run", "attach", "ps", "ctl", *VIEWS])
def test_each_command_has_help_with_examples(command):
    assert re.search(rf"^  {command} ", clrsight("--help").stdout, re.MULTILINE)
    done = clrsight(command, "--help")
    assert done.returncode == 0 and f"Examples:\n  clrsight {command}" in done.stdout
    assert clrsight("help", command).stdout == done.stdout


def test_version():
    assert re.fullmatch(r"clrsight \d+\.\d+\.\d+\n", clrsight("--version").stdout)


@pytest.mark.parametrize("words, code, advice", [
    ("cals FILE", 2, "Did you mean calls?"),
    ("calls", 2, "clrsight calls FILE"),
    ("calls FILE FILE", 2, "one recording"),
    ("calls FILE --form json", 2, "Did you mean --format?"),
    ("calls FILE --format xml", 2, "table, json, jsonl, csv"),
    ("calls FILE --limit", 2, "needs a value"),
    ("calls FILE --limit -1", 2, "not a whole number"),
    ("calls FILE --tree=yes", 2, "takes no value"),
    ("calls FILE --tree --by module", 2, "do not combine"),
    ("calls FILE --from 5", 2, "a number and a unit"),
    ("calls FILE --from 2s --to 1s", 2, "later than"),
    ("events FILE --kind asembly_load", 2, "Did you mean assembly_load?"),
    ("methods FILE --thread 1", 2, "Leave out --thread"),
    ("calls FILE --process nobody", 3, "no process 'nobody'"),
    ("calls FILE --thread 9999999", 3, "no thread"),
    ("attach", 2, "name one process"),
    ("attach 1 --duration 5", 2, "a number and a unit"),
    ("attach 4194305", 3, "no process"),
    ("attach no-such-name", 3, "--wait"),
    ("ctl 4194305 halt", 2, "pause|resume"),
    ("ctl 4194305 mark", 2, "one text"),
    ("run", 125, "no command"),
    ("run --call -- true", 125, "Did you mean --calls?"),
    ("run --counts untimed -- true", 125, "--counts=untimed"),
    ("run --counts=fast -- true", 125, "timed, untimed"),
    ("run --include App -- true", 125, "Add --calls or --counts"),
    ("run --calls --include -- true", 125, "needs a value"),
    ("run --max-size lots -- true", 125, "500MB"),
    ("run --max-size 1kB -- true", 125, "50kB"),
])
def test_wrong_usage_names_the_remedy(words, code, advice):
    done = clrsight(*(SAMPLE if word == "FILE" else word for word in words.split()))
    assert (done.returncode, done.stdout) == (code, "") and advice in done.stderr
