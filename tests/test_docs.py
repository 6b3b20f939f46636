"""Every Python example in the docs runs, as does each step of a guide, and every link is sound."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

from tests.cli.running import fairdisc

ROOT = Path(__file__).parents[1]
FOLDERS = ("docs", "expectations", "example_suites")
PAGES = [ROOT / "README.md", *sorted(p for x in FOLDERS for p in (ROOT / x).rglob("*.md"))]
BLOCK = re.compile(
    r"(?:`(?P<file>[\w.]+)`:\n\n)?^```(?P<kind>python|sh|json)\n(?P<code>.*?)^```$"
    r"(?:\n\n```output\n(?P<shown>.*?)^```$)?",
    re.M | re.S,
)


def name(page):
    return str(page.relative_to(ROOT))


def steps(page):
    """Outside the guides, a command only shows its form, and has no files to run on."""
    blocks = BLOCK.finditer(page.read_text())
    return [block for block in blocks if page.parent.name == "guides" or block["kind"] == "python"]


def run_commands(script):
    """What the commands print. One that exits with an error must be followed by `echo $?`."""
    printed, code = "", 0
    for program, *arguments in map(shlex.split, script.replace("\\\n", "").splitlines()):
        if [program, *arguments] == ["echo", "$?"]:
            printed, code = f"{printed}{code}\n", 0
        else:
            assert (program, code) == ("fairdisc", 0), printed
            code, out, err = fairdisc(*arguments)
            printed += err + out
    assert code == 0, printed
    return printed


@pytest.mark.parametrize("page", list(filter(steps, PAGES)), ids=name)
def test_examples_run_and_print_what_is_shown(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__example__"}
    for step in steps(page):
        if step["kind"] == "json":
            Path(step["file"]).write_text(step["code"])
            continue
        if step["kind"] == "sh":
            printed = run_commands(step["code"])
        else:
            exec(compile(step["code"], name(page), "exec"), namespace)
            printed = capsys.readouterr().out
        shown, flags = step["shown"], doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert not shown or doctest.OutputChecker().check_output(shown, printed, flags), printed


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_to_files_and_headings(page):
    def is_sound(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\((?!https?:)([^)]+)", re.sub(r"`[^`\n]*`", "", prose(page)))
    assert [link for link in links if not is_sound(link)] == []
