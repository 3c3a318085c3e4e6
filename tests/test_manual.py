"""What the manual says of the tree, and the order of the layers."""

import ast
import re
from pathlib import Path

import pytest
from inkcell.reference import Status
from inkcell.scripts.manual.pictures import pictures
from inkcell.scripts.manual.tables import GENERATED, tables, with_fresh_tables

ROOT = Path(__file__).parent.parent
LAYERS = ["reference", "rtl", "sim", "fpga", "scripts"]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
SOURCE_PATH = rf"`((?:{'|'.join(LAYERS)}|tests)/[\w/.]*)`"


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_and_every_path_leads_somewhere(page):
    text = page.read_text("utf-8")
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{file}#{anchor}"
    assert [path for path in re.findall(SOURCE_PATH, text) if not (ROOT / path).exists()] == []
    for name, path in re.findall(rf"`(\w+)` in {SOURCE_PATH}", text):
        assert (ROOT / path).is_dir() or re.search(rf"\b{name}\b", (ROOT / path).read_text("utf-8")), name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_generated_table_is_stale(page):
    text = page.read_text("utf-8")
    assert text == with_fresh_tables(text), "run `make manual`"


def test_each_generated_table_and_picture_is_shown_once():
    text = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))
    assert sorted(name for _, name in GENERATED.findall(text)) == sorted(tables())
    assert all(text.count(f"]({name})") == 1 for name in pictures())


def test_every_status_is_explained():
    text = (ROOT / "docs" / "cores.md").read_text("utf-8")
    assert [status.name for status in Status if f"`{status.name}`" not in text] == []


@pytest.mark.parametrize("layer", LAYERS[:-1])
def test_imports_run_only_up_the_layers(layer):
    imported = {
        (node.module or node.names[0].name).split(".")[0]
        for path in (ROOT / layer).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.ImportFrom) and node.level == len(path.relative_to(ROOT).parts)
    }
    assert imported <= set(LAYERS[: LAYERS.index(layer)])
    assert imported or layer == LAYERS[0]
