"""What can be told of the manual by reading it. test_manual_examples.py runs it."""
import re
from pathlib import Path

import manual
import pytest
from driver import commands, flags_of
from manual import PAGES, SHELLS, blocks
from manual_plans import PLANS, to_run
from terminal import first_missing
from toolchain import ROOT

OTHER_LANGUAGES = {"", "text", "c", "csharp", "sql", "ini", "yaml", "dockerfile"}
# What an example that is run may start; and what it may do only in the sandbox of the need `systemd`.
HARMLESS = {"clrsight", "../build/clrsight", "dotnet", "dotnet-coverage", "export", "echo", "cd", "npm", "mkdir", "cp",
            "cc", "examples/minimal/run.sh"}
CHANGES_THE_MACHINE = re.compile(r"--service|clrsight env|register")


def faults_of(text):
    """The commands of clrsight in a text that do not exist, and the flags that its commands do not have."""
    text = re.sub(r' # .*|"\$\(docker .*?\)"', "", text)
    for found in re.finditer(r'(?:^|[\s/(="`])clrsight(?:\.exe)?"?,? +"?(?=[a-z])([^\n#>;&)]*)', text, re.M):
        words = re.sub(r"'[^']*'", "", re.sub(r'[",]', "", found[1])).split(" | ")[0].split(" -- ")[0]
        name = next((name for name in commands() if f"{words} ".startswith(f"{name} ")), None)
        if name:
            flags = set(re.findall(r"(?<![\w-])--[a-z][\w-]*", words)) - {"--help", *flags_of(name)}
            yield from (f"{name} {flag}" for flag in sorted(flags))
        elif not words.startswith("heap VIEW") and not re.search(r"(cp|-c|=755) $", text[:found.start() + 1]):
            yield words


def test_each_block_of_commands_is_run_or_has_a_reason():
    assert {page for page in PAGES if blocks(page, *SHELLS)} <= set(PLANS) <= set(PAGES)
    for page in PAGES:
        for block in blocks(page):
            if block.language not in SHELLS:
                assert block.language in OTHER_LANGUAGES, (page, block)
                typed = re.findall(r"^(?:\$ |clrsight |dotnet |make ).*", block.text, re.M)
                assert all("[" in synopsis for synopsis in typed), f"{page}: mark this as `sh` or `console`: {typed}"
            elif block.language != "powershell" and to_run(block, page) and "systemd" not in PLANS[page].needs:
                programs = {re.match(r"(?:\w+=\S+ )*(\S+)", part)[1] for command in block.commands()
                            for part in command.line.split(" && ")}
                assert programs <= HARMLESS and not CHANGES_THE_MACHINE.search(block.text), \
                    f"{page}: give this block a reason in manual_plans.py:\n{block.text}"


def test_the_plans_have_nothing_stale():
    for page, plan in PLANS.items():
        text = "".join(block.text for block in blocks(page, *SHELLS))
        text += "\n".join(command.line for command in manual.table_commands(page) if plan.tables)
        pieces = [*plan.not_run, *plan.instead, *plan.exits, *plan.meanwhile]
        assert text and all(piece in text for piece in pieces), page


def test_each_command_and_flag_exists():
    faults = []
    for page in PAGES:
        texts = manual.spans(manual.prose(page))
        texts += [f"clrsight {span}" for span in texts if span.split(" -")[0] in commands()]
        for block in blocks(page):
            typed = block.language in SHELLS
            texts += [command.line for command in block.commands()] if typed else [block.text.replace("\\\n", "")]
        example = ("run --emit", "emitted app.clrs") if page == "CONTRIBUTING.md" else ()
        faults += [(page, fault) for text in texts for fault in faults_of(text) if not fault.startswith(example)]
    assert not faults


def test_each_link_leads_somewhere_and_each_page_has_one_in_the_readme():
    for page in PAGES:
        for link in manual.links(page):
            if "://" not in link:
                name, _, anchor = link.partition("#")
                target = (ROOT / page).parent / (name or Path(page).name)
                assert target.exists() and (not anchor or anchor in manual.anchors(target)), (page, link)
    assert {page for page in PAGES if page.startswith("docs/")} <= set(manual.links("README.md"))


def test_a_wrong_command_or_flag_is_noticed():
    assert [*faults_of("sudo clrsight calls a --tree --trees | x --y\nclrsight heap type a")] == [
        "calls --trees", "heap type a"]


@pytest.mark.parametrize("shown, matches", [
    ("calls  total  method\n...\n  300  1.04 ms  Shop.Price", True), ("calls  self  method", False),
    ("301  1.04 ms  Shop.Price", False), ("300  1.04 ms  Shop.Tax", False),
    ("300  1.04 ms  Shop.Price\n1  3 s  Shop.Main", False)])
def test_only_what_varies_may_differ_from_the_page(shown, matches):
    printed = "calls    total  method\n    1  12.5 ms  Shop.Main\n  300   980 us  Shop.Price\n"
    assert (first_missing(shown, printed) is None) == matches
