"""The GitHub Actions workflow of the manual. Its own shell steps run here, with a stand-in for our command."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from tools import tool

from keygen2vec.scripts.cli import build_parser

WORKFLOW = Path(__file__).parents[3] / "docs" / "triage-workflow.yml"
STEPS = yaml.safe_load(WORKFLOW.read_bytes())["jobs"]["triage"]["steps"]
COMMAND = """#!/bin/sh
echo "$@" >>"$GITHUB_WORKSPACE/calls"
if [ "$2" = init ]; then mkdir triage; echo "a private ticket" >triage/index; echo "tags: []" >triage/triage.yaml; fi
test -f triage/index
"""


def test_actionlint_passes_it_and_would_notice_a_title_in_a_script(tmp_path):
    def lint(path):
        command = [tool("env/bin/actionlint"), "-shellcheck", tool("env/bin/shellcheck"), path]
        return subprocess.run(command, capture_output=True, text=True)

    result = lint(WORKFLOW)
    assert result.returncode == 0, result.stdout
    (tmp_path / "bad.yml").write_text(WORKFLOW.read_text().replace('"$ENTRIES"', '"${{ github.event.issue.title }}"'))
    assert "potentially untrusted" in lint(tmp_path / "bad.yml").stdout


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("gpg"), reason="This needs gpg.")
def test_the_folder_goes_from_run_to_run_only_encrypted(tmp_path):
    assert {step["with"]["path"] for step in STEPS if "cache" in step.get("uses", "")} == {
        "${{ runner.temp }}/triage.gpg"
    }
    (tmp_path / "keygen2vec").write_text(COMMAND)
    (tmp_path / "keygen2vec").chmod(0o755)
    runner, scripts = tmp_path / "runner", {step.get("name"): step.get("run") for step in STEPS}
    runner.mkdir()
    (tmp_path / ".gnupg").mkdir(0o700)
    (tmp_path / ".gnupg" / "gpg.conf").write_text("s2k-count 65536")  # or stretching the key takes seconds

    def job(command, **changes):
        """Whether it succeeds."""
        shutil.rmtree(runner / "triage", ignore_errors=True)
        env = {
            "PATH": f"{tmp_path}:{os.environ['PATH']}",
            "HOME": tmp_path,
            "GITHUB_WORKSPACE": tmp_path,
            "KEY": "a key",
        }
        env |= {"GITHUB_REPOSITORY": "team/app", "COMMAND": command, "ENTRIES": "", "APPLY": ""} | changes
        script = "\n".join(scripts[name] for name in ("Decrypt", "Triage", "Encrypt"))
        try:
            return subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=runner, env=env).returncode == 0
        finally:
            subprocess.run(["gpgconf", "--kill", "gpg-agent"], env=env)

    assert not job("init", KEY="") and job("init")
    assert b"private" not in (runner / "triage.gpg").read_bytes() and not job("run", KEY="another key")
    (tmp_path / ".github").mkdir()
    (tmp_path / ".github" / "triage.yaml").write_text("tags: [bug]")
    assert job("run", APPLY="--apply") and job("undo", ENTRIES="3 4")
    assert (runner / "triage" / "triage.yaml").read_text() == "tags: [bug]"
    first, second, third = (
        build_parser().parse_args(line.split()) for line in (tmp_path / "calls").read_text().splitlines()
    )
    assert (first.source, second.apply, third.entries) == ("github:team/app", True, [3, 4])
