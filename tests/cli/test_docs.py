"""Every relative link of the manual leads to a file, and to a heading in it."""
import re

from programs import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def links(page):
    """Each as the file that it names and its anchor, which may be empty."""
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_resolves():
    assert not [f"{page.relative_to(ROOT)}: {target}#{anchor}" for page in PAGES for target, anchor in links(page)
                if not target.is_file() or anchor and anchor not in anchors(target)]


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    assert set((ROOT / "docs").rglob("*.md")) - {target for target, _ in links(index)} == {index}
