import re
from pathlib import Path

from fairdisc_plugins.cli._demo import demo

README = Path(__file__).parents[2] / "README.md"


def test_the_demo_tells_the_whole_story_that_the_readme_shows(capsys):
    demo()
    printed = capsys.readouterr().out
    assert re.findall(r"^(PASS|FAIL|INCONCLUSIVE)", printed, re.M) == [
        "FAIL",
        "FAIL",
        "PASS",
        "PASS",
    ]
    accuracy, gap = (
        [float(x) for x in row.split()]
        for row in re.findall(r"^(?:accuracy|selection gap by sex)(.*)", printed, re.M)
    )
    assert 0 < accuracy[0] - accuracy[1] < 0.05
    assert gap[1] < 0.6 * gap[0]
    [shown] = re.findall(r"```text\n(.*?)```", README.read_text(), re.S)
    for passage in shown.split("..."):
        assert " ".join(passage.split()) in " ".join(printed.split())
