import json
import subprocess
import sys

import pandas as pd
import pytest

from keygen2vec.data import inspect_documents
from keygen2vec.scripts.cli import main


@pytest.fixture
def export(tmp_path):
    path = tmp_path / "export.csv"
    path.write_text("Subject;Tags;Topic\nRed \x1b[31m text;tea|Milk;a\nSecond;milk;a\n;milk;b\nUntagged;;b\n")
    return str(path)


def test_json_report(export, capsys):
    assert main(["inspect", export, "--text", "subject", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert [report[key] for key in ("rows", "used", "skipped", "without_text", "without_keywords")] == [4, 3, 1, 1, 1]
    assert report["keywords"] == {"milk": 3, "tea": 1}
    assert report["topics"] == {"a": 2, "b": 2}
    unread = dict.fromkeys(["id", "author", "closed"])
    assert report["read_from"] == {"text": ["Subject"], "keywords": "Tags", "topic": "Topic", **unread}
    assert report["examples"][1:] == [
        {"id": "1", "text": "Second", "keywords": ["milk"], "without_boilerplate": "Second"},
        {"id": "3", "text": "Untagged", "keywords": [], "without_boilerplate": "Untagged"},
    ]


def test_plain_report_cannot_steer_the_terminal(export, capsys):
    assert main(["inspect", export, "--text", "subject"]) == 0
    out, err = capsys.readouterr()
    assert "4: 3 to train on, 1 skipped" in out and "[tea] [Milk]" in out and "\x1b" not in out
    assert "warning: Rows with no text: 1" in err


def test_a_mistake_exits_2_with_one_line(export, capsys):
    assert main(["inspect", export, "--text", "text"]) == 2
    columns = 'Its columns are: "Subject", "Tags", "Topic"'
    assert capsys.readouterr() == (
        "",
        f'error: {export} has no column "text". {columns}. Name the right one with --text.\n',
    )


@pytest.mark.parametrize(
    ("column", "cell", "warning"),
    [
        ("keywords", "", "No row has any tags"),
        ("keywords", "same", 'The only tag is "same"'),
        ("keywords", "same, t{small}", '"same" is on most rows (200)'),
        ("keywords", "python pandas t{row}", "If spaces separate the tags"),
        ("keywords", "t{row}", "Most tags are on one row only"),
        ("keywords", "{small}", "Every tag is a number"),
        ("keywords", "['t{small}", "looks like part of a broken list"),
        ("text", "same", "repeat an earlier text: 199"),
        ("text", "cafÃ© {row}", "garbled characters"),
        ("id", "{small}", "repeat an earlier id: 195"),
    ],
)
def test_each_fault_gives_its_own_warning_and_no_other(column, cell, warning):
    cells = {"text": "text {row}", "keywords": "t{small}", column: cell}
    frame = pd.DataFrame(
        [{name: form.format(row=row, small=row % 5) for name, form in cells.items()} for row in range(200)]
    )
    (found,) = inspect_documents(frame)["warnings"]
    assert warning in found


@pytest.mark.slow
def test_inspect_loads_no_heavy_library(export):
    code = "import sys; from keygen2vec.scripts.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", code, "inspect", export, "--text", "subject"]
    modules = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert "pyarrow" in modules and not modules & {
        "icu4py",
        "tokie",
        "babel",
        "torch",
        "transformers",
        "datasets",
        "sklearn",
    }


@pytest.mark.parametrize(("holders", "lines"), [(5, []), (6, ["Sent from the help desk's portal"])])
def test_the_lines_shown_are_those_that_training_would_drop(holders, lines):
    texts = [f"Printer {row} jams in its tray" for row in range(8)]
    texts[:holders] = [f"{text}\nSent from the help desk's portal" for text in texts[:holders]]
    assert list(inspect_documents(texts)["boilerplate"]["lines"]) == lines
