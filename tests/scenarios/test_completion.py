"""Completion in the real shells, the man page, and the layout of the help. What is right comes from --help."""
import json
import os
import pty
import re
import select
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from driver import clrsight, commands, execute, flags_of, help_of, moves, on_terminal, running
from toolchain import ROOT, TOOL, environment, powershell

SAMPLE = ROOT / "tests/recordings/v1-probes.clrs"
BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")


def offered(*words):
    done = clrsight("completion", "--word", len(words), "--", *words)
    assert (done.returncode, done.stderr) == (0, "")
    first, *lines = done.stdout.splitlines()
    return first, sorted(line.split("\t")[0] for line in lines)


def test_every_command_and_flag_is_offered():
    assert {"run", "heap paths", "completion"} <= set(commands())
    assert offered("")[1] == sorted({"help", *(name.split()[0] for name in commands())})
    for words in ["heap"], ["help", "heap"]:
        assert offered(*words, "")[1] == sorted(name.split()[1] for name in commands() if name.startswith("heap "))
    for command in commands():
        assert offered(*command.split(), "--") == ("words 0", sorted({"--help", *flags_of(command)})), command


def test_the_values_that_are_offered_are_those_that_the_help_names():
    for command in commands():
        for flag, value in flags_of(command).items():
            others, words = offered(*command.split(), f"{flag}=")
            forms = value.split("|")
            assert {f"{flag}={form}" for form in forms if form.islower()} <= set(words), (command, flag)
            assert all(word.split("=")[1] in help_of(command) for word in words), (command, flag)
            assert others.startswith("files") or not {"FILE", "OUT", "OLD"} & set(forms), (command, flag)
            lists_choices = re.search(rf"{flag} {re.escape(value)}\s+(only )?(\w+, ){{2}}", help_of(command))
            assert words or not value or not (lists_choices or value == "FORMAT"), f"{command} {flag} lacks `choices`"


def test_the_choices_that_are_offered_are_those_that_a_view_takes():
    compared = 0
    for command in commands()[commands().index("info"):commands().index("completion")]:
        for flag in {"--by", "--sort", "--format", "--kind"} & set(flags_of(command)):
            refusal = re.search(r"Choose from: (.*)\.", clrsight(*command.split(), SAMPLE, flag, "?").stderr)
            if refusal:
                assert offered(*command.split(), flag, "")[1] == sorted(refusal[1].split(", ")), (command, flag)
                compared += 1
    assert compared > 20


@pytest.mark.parametrize("line, others, words", [
    ("run --calls -o x -- ", "command 5", []),
    ("run --cpu dotnet --ca", "command 2", []),
    ("run -o ", "files 0", []),
    ("run --output=", "files 9", []),
    ("run --include ", "words 0", []),
    ("run --alloc=", "words 8", ["--alloc=all"]),
    ("env -o ", "folders 0", []),
    ("listen ", "folders 0", []),
    ("calls --by module ", "files 0", []),
    ("calls a.clrs ", "words 0", []),
    ("heap diff a.clrs ", "files 0", []),
    ("ctl 1 s", "words 0", ["snapshot", "static", "status"]),
    ("ctl 1 mark ", "words 0", []),
    ("export --format sp", "words 0", ["speedscope"]),
    ("export --format pprof ", "files 0", []),
    ("sql a.clrs ", "words 0", []),
    ("completion ", "words 0", ["bash", "pwsh", "zsh"]),
    ("nonsense --", "words 0", []),
])
def test_what_comes_next(line, others, words):
    assert offered(*line.split(" ")) == (others, words)


def test_running_processes_are_offered():
    with running(["--events"], moves("wait")) as run:
        run.until_waiting()
        assert str(run.program) in offered("attach", "")[1]
        assert str(run.program) not in offered("calls", "")[1]


# What is typed before Tab, and the line after it.
LINES = {
    "clrsight complet": "clrsight completion ",
    "clrsight heap domin": "clrsight heap dominators ",
    "clrsight heap types a.clrs --snaps": "clrsight heap types a.clrs --snapshot ",
    "clrsight calls --format cs": "clrsight calls --format csv ",
    "clrsight calls --format=cs": "clrsight calls --format=csv ",
    "clrsight run --heap=every:1s --heap ex": "clrsight run --heap=every:1s --heap exit ",
    "clrsight run --heap=ab": "clrsight run --heap=above:",
    "clrsight calls sho": "clrsight calls shop.clrs ",
    "clrsight calls --by=module tw": "clrsight calls --by=module two\\ words.clrs ",
    "clrsight calls --limit sho": "clrsight calls --limit sho",
    "clrsight run --output=sho": "clrsight run --output=shop.clrs ",
    "clrsight listen s": "clrsight listen store/",
    "clrsight run --calls -- zebra-pro": "clrsight run --calls -- zebra-program ",
    "clrsight run --heap=exit -- zebra-program sho": "clrsight run --heap=exit -- zebra-program shop.clrs ",
    "clrsight run -- zebra-program --cal": "clrsight run -- zebra-program --cal",
    "clrsight calls '$(touch ran)' --tre": "clrsight calls '$(touch ran)' --tree ",
}


@pytest.fixture
def path():
    for folder in "store", "bin", "functions":
        Path(folder).mkdir()
    for name in "shop.clrs", "two words.clrs":
        Path(name).touch()
    Path("bin/zebra-program").touch(0o700)
    Path("bin/clrsight").symlink_to(TOOL)
    yield f"{Path('bin').resolve()}:/usr/bin:/bin"
    assert not Path("ran").exists()


@contextmanager
def interactive(command, path):
    """Gives a function that types keys, and returns what the shell then prints between << and >>."""
    pid, terminal = pty.fork()
    if not pid:
        os.execve(shutil.which(command[0]), command,
                  environment(PATH=path, TERM="dumb", HOME=os.getcwd(), INPUTRC="/dev/null"))

    def type_in(keys):
        os.write(terminal, keys.encode())
        seen = b""
        while not (found := re.search(rb"<<(.*)>>\r\n", seen)):
            assert select.select([terminal], [], [], 60)[0], seen
            seen += os.read(terminal, 65536)
        return found[1].decode()

    try:
        yield type_in
    finally:
        os.kill(pid, 9)
        os.waitpid(pid, 0)
        os.close(terminal)


# Ctrl+T prints the line and clears it.
BASH = """show() { echo "<<$READLINE_LINE>>"; READLINE_LINE=; }; bind -x '"\\C-t": show'\n"""
ZSH = """show() { print -r -- "<<$BUFFER>>"; BUFFER=; }; zle -N show; bindkey -e; bindkey '^T' show
autoload -U compinit\n"""


@pytest.mark.parametrize("command, setup", [
    ("bash --norc", BASH + 'eval "$(clrsight completion bash)"'),
    pytest.param("bash --norc", BASH + f'. {BASH_COMPLETION}; eval "$(clrsight completion bash)"',
                 marks=pytest.mark.skipif(not BASH_COMPLETION.exists(), reason="bash-completion is not installed")),
    ("zsh -f", ZSH + 'compinit -u -D; eval "$(clrsight completion zsh)"'),
    ("zsh -f", ZSH + "clrsight completion zsh > functions/_clrsight; fpath=($PWD/functions $fpath); compinit -u -D"),
], ids=["bash", "bash-completion", "zsh", "zsh-installed"])
def test_tab_in_a_shell(command, setup, path):
    Path("prepare").write_text(setup)
    with interactive(command.split(), path) as type_in:
        assert type_in(". ./prepare\n\x14") == ""
        assert {line: type_in(line + "\t\x14") for line in LINES} == LINES


def test_tab_in_powershell(path):
    Path("lines.json").write_text(json.dumps(list(LINES)))
    done = execute(*powershell(), "-Command", """
        clrsight completion pwsh | Out-String | Invoke-Expression
        foreach ($line in Get-Content lines.json | ConvertFrom-Json) {
            try { $found = TabExpansion2 $line $line.Length } catch { $found = $null }
            if ($found.CompletionMatches.Count -ne 1) { $line; continue }
            $line.Substring(0, $found.ReplacementIndex) + $found.CompletionMatches[0].CompletionText
        }""", env={"PATH": path})
    assert done.stderr == ""
    expected = [line.rstrip(" /").replace("two\\ words.clrs", "'two words.clrs'") for line in LINES.values()]
    assert done.stdout.replace("./", "").splitlines() == expected


@pytest.mark.parametrize("words, advice", [
    ("completion", "name one shell"), ("completion fish", "bash|zsh|pwsh"),
    ("completion --word 3 -- run", "no word 3"), ("manual run", "clrsight help COMMAND"),
])
def test_wrong_usage(words, advice):
    done = clrsight(*words.split())
    assert (done.returncode, done.stdout) == (2, "") and advice in done.stderr


def test_the_man_page_has_all_of_the_help():
    Path("clrsight.1").write_text(clrsight("manual").stdout)
    done = execute("man", "--warnings=w", "-l", "clrsight.1", env={"MANWIDTH": "80", "LC_ALL": "C.UTF-8"})
    assert (done.returncode, done.stderr) == (0, "")
    page = "".join(done.stdout.split())
    sections = dict(re.findall(r"^   (\w[\w ]*)\n((?:(?:       .*)?\n)*)", done.stdout, re.MULTILINE))
    assert sorted(sections) == sorted(commands())
    for command in commands():
        assert all(flag in sections[command] for flag in flags_of(command)), command
        for line in help_of(command).replace("Usage: ", "").replace("Examples:", "").splitlines():
            assert "".join(line.split()) in page, line


def test_help_is_wrapped_to_the_terminal_and_keeps_its_column():
    for command in commands():
        text = on_terminal(*command.split(), "--help", env={"COLUMNS": "72"})[0]
        assert text.split() == help_of(command).split()
        for line in re.findall(r"^(?:  -|    ).*(?=\r)", text, re.MULTILINE):
            is_long_flag_alone = re.fullmatch(r"  (-\w, )?\S+( \S+)?", line)
            assert is_long_flag_alone or (len(line) < 72 and re.match(r".{25}  \S", line)), line
