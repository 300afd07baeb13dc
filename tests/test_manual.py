"""The manual's links, commands and quoted messages are those of the product."""

import ast
import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from annograde._cli import app

ROOT = Path(__file__).parent.parent
GUIDES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PACKAGE = ("app", "core", "scorers", "agreement", "checks", "connectors")
PROGRAM = get_command(app)


def sources(*folders):
    return [path.read_text() for folder in folders for path in (ROOT / folder).rglob("*.py")]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [*GUIDES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)(.+?)\)", page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_links_every_page():
    readme, *pages = GUIDES
    assert [page.name for page in pages if f"(docs/{page.name}" not in readme.read_text()] == []


def test_the_pages_that_the_code_names_exist():
    code = "".join(sources(*PACKAGE, "benchmarks", "training"))
    named = set(re.findall(r"docs/[\w-]+\.md", code))
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_commands_parse():
    text = "\n".join(page.read_text() for page in GUIDES)
    blocks = "".join(re.findall(r"```(?:sh|console)\n(.*?)```", text, re.DOTALL))
    lines = re.findall(r"^(?:\$ )?annograde (.*)", blocks, re.MULTILINE)
    commands = [shlex.split(line, comments=True) for line in lines]
    assert len(commands) > 20
    for name, *words in commands:
        PROGRAM.commands[name].make_context(name, words)


def test_quoted_messages_are_the_products():
    trees = map(ast.parse, sources(*PACKAGE))
    nodes = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant))
    strings = "\n".join(str(node.value) for node in nodes)
    quoted = re.findall(r"^\| `(.+?)` \|", (ROOT / "docs/errors.md").read_text(), re.MULTILINE)
    assert quoted
    assert [part for each in quoted for part in each.split("…") if part not in strings] == []
