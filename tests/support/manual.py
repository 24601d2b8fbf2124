"""Takes the pages of the manual apart: their blocks, the commands in those, and their links."""
import re
import textwrap
from dataclasses import dataclass

from toolchain import ROOT

PLACES = "*.md", "docs/**/*.md", "examples/*/*.md", "packaging/*/*.md"
PAGES = sorted(str(file.relative_to(ROOT)) for pattern in PLACES for file in ROOT.glob(pattern))
SHELLS = {"sh", "console", "powershell", "bat"}
FENCE = re.compile(r"^( *)```(.*)\n((?:.*\n)*?)\1```$", re.M)
PROMPT = re.compile(r"^(?:\$|#|PS>|C:\\>) ", re.M)


@dataclass
class Command:
    line: str
    shown: str = ""  # what the page says that it prints


@dataclass
class Block:
    heading: str
    language: str
    text: str

    def commands(self):
        text = self.text.replace("\\\n", " ")
        if self.language == "console":
            before, *parts = PROMPT.split(text)
            assert not before, f"a console block starts with a prompt:\n{text}"
            return [Command(*part.split("\n", 1)) for part in parts]
        return [Command(line) for line in text.splitlines() if line.strip()]


def text_of(page):
    return (ROOT / page).read_text()


def prose(page):
    return FENCE.sub("", text_of(page))


def headings(text):
    return re.findall(r"^#+ (.*)$", FENCE.sub("", text), re.M)


def blocks(page, *languages):
    text = text_of(page)
    return [Block(headings(text[:found.start()])[-1], found[2], textwrap.dedent(found[3]))
            for found in FENCE.finditer(text) if not languages or found[2] in languages]


def spans(text):
    """What is between backticks."""
    return [span.replace("\\|", "|").replace("\n", " ") for span in re.findall(r"`([^`]+)`", text)]


def table_commands(page):
    rows = "".join(re.findall(r"^\|.*\n", prose(page), re.M))
    return [Command(span) for span in spans(rows) if span.startswith("clrsight ")]


def links(page):
    return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]+`", "", prose(page)))


def anchors(page):
    """As GitHub makes them."""
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings(text_of(page))}
