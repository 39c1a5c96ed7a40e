"""The manual's examples run: `pycon` blocks as doctests, and the `$ fourfold` lines of `console` blocks."""

import doctest
import glob
import inspect
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

import fourfold as ff

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BLOCKS = re.compile(r"^```(pycon|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.filterwarnings("ignore::fourfold.UndefinedMetricWarning")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCKS.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples(page, cli, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = {}
    for kind, block in BLOCKS.findall(page.read_text("utf-8")):
        if kind == "pycon":
            test, complaints = doctest.DocTestParser().get_doctest(block, names, page.name, str(page), 0), []
            doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test, out=complaints.append, clear_globs=False)
            assert not complaints, "".join(complaints)
            names = test.globs
            continue
        for example in re.split(r"^\$ fourfold ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
            command, _, shown = example.partition("\n")
            words = [found for word in shlex.split(command, comments=True) for found in glob.glob(word) or [word]]
            status, out, err = cli(*words)
            assert status != 2, err
            if shown.strip():
                assert doctest.OutputChecker().check_output(shown.strip(), out.strip(), doctest.ELLIPSIS), out


def test_the_readme_shows_what_its_first_command_prints(cli, monkeypatch):
    monkeypatch.chdir(ROOT)
    readme = (ROOT / "README.md").read_text("utf-8")
    command = re.search(r"\.venv/bin/fourfold (.*)", readme.replace("\\\n", ""))[1]
    assert cli(*shlex.split(command))[1] in readme


def test_the_table_of_metrics_is_the_catalogues():
    script = runpy.run_path(str(ROOT / "docs" / "make_metrics.py"))
    assert script["updated_page"]() == script["PAGE"].read_text("utf-8"), "run docs/make_metrics.py"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, *sorted(ROOT.glob("benchmarks/results/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_links_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"](docs/{page.name}" not in readme] == []


@pytest.mark.parametrize("call", [ff.evaluate, ff.compare, ff.check, ff.diagnose, ff.from_counts, ff.Accumulator])
def test_the_reference_names_every_keyword(call):
    reference = (ROOT / "docs" / "reference.md").read_text("utf-8")
    assert [name for name in inspect.signature(call).parameters if not re.search(f"`{name}[`=]", reference)] == []


def test_the_formats_name_every_note_code():
    source = "".join(path.read_text("utf-8") for path in ROOT.glob("src/fourfold/messages/*.py"))
    codes = {given or name for given, name in re.findall(r'^@as_note\("?(\w*)"?\)\ndef (\w+)', source, re.MULTILINE)}
    formats = (ROOT / "docs" / "formats.md").read_text("utf-8")
    assert "zero_division" in codes
    assert [code for code in codes if f"`{code}`" not in formats] == []


def test_the_pages_that_code_names_exist():
    code = "".join(path.read_text("utf-8") for top in ("src", "benchmarks") for path in (ROOT / top).rglob("*.py"))
    assert [page for page in set(re.findall(r"docs/[\w-]+\.md", code)) if not (ROOT / page).exists()] == []


@pytest.mark.parametrize("page", ["docs/architecture.md", "CONTRIBUTING.md"])
def test_the_modules_that_pages_name_exist(page):
    named = re.findall(r"`([\w/]+(?:\.py|/))`", (ROOT / page).read_text("utf-8"))
    homes = [ROOT / "src" / "fourfold", ROOT, ROOT / "benchmarks"]
    assert [name for name in named if not any((home / name).exists() for home in homes)] == []
