"""The README and docs/ agree with the product and with each other."""

import re

import pytest
from harness import ROOT
from manual import (
    PAGES,
    SIZE,
    Example,
    blocks_of,
    check_page,
    first_difference,
    pages_with_examples,
)


@pytest.mark.parametrize("page", pages_with_examples(slow=False))
def test_examples(space, page):
    check_page(space, page)


@pytest.mark.parametrize(
    ("shown", "difference"),
    [
        ("3 blocks in 0.5 s\na.c:7  4.0 KiB\nend", None),
        ("3 blocks …\n…\nend", None),
        ("4 blocks in 1.25 s\n…", "4 blocks in 1.25 s"),
        ("…\na.c:7  4.1 KiB\nend", "a.c:7 4.1 KiB"),
        ("…\na.c:8  4.0 KiB\nend", "a.c:8 4.0 KiB"),
        ("3 blocks …\nend", "end"),
        ("…\nend\n…\n3 blocks …", "3 blocks …"),
        ("3 blocks …", "(the end of the example)"),
    ],
)
def test_only_the_stated_differences_pass(shown, difference):
    output = "3 blocks in 1.25 s\n\n  a.c:7     4.0 KiB\nend\n"
    assert first_difference(Example("alloctrace report", shown.splitlines()), output) == difference


def test_no_output_is_shown_without_its_command():
    blocks = (block for page in PAGES for block in blocks_of(page))
    assert [text for text in blocks if re.search(SIZE, text) and not text.startswith("$ ")] == []


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_resolve():
    links = [(page, to) for page in PAGES for to in re.findall(r"\]\((\S+?)\)", page.read_text())]
    assert len(links) > 100
    broken = []
    for page, link in links:
        if link.startswith("https://"):
            continue
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(f"{page.name}: {link}")
    assert broken == []


def test_readme_lists_every_page():
    readme, *others = PAGES
    assert [page.name for page in others if f"(docs/{page.name})" not in readme.read_text()] == []


@pytest.mark.parametrize("program", ["preload", "analyzer"])
def test_architecture_lists_every_folder(program):
    text = (ROOT / "docs/architecture.md").read_text().split(f"## The {program}\n")[1]
    listed = re.findall(r"(?m)^\| `(\w+)/` \|", text.split("\n## ")[0])
    layers = (ROOT / "scripts/layers").read_text().split(f'"{program}": [')[1].split("]")[0]
    assert listed == re.findall(r'"(\w+)"', layers)
