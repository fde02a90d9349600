"""What docs/cli.md promises of every command."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tests.fleetcli.running import SPEC, fleetgp, tanks

MANUAL = (Path(__file__).parents[2] / "docs/cli.md").read_text()


def helps(capsys, *words):
    """The help of each command below `words` that has none below itself."""
    code, text, _ = fleetgp(capsys, *words, "--help")
    assert code == 0
    below = re.findall(r"^    ([a-z]+)\b", text.partition("\ncommands:")[2], re.MULTILINE)
    return {name: own for word in below for name, own in helps(capsys, *words, word).items()} or {words: text}


def test_every_command_is_in_the_manual_and_speaks_json(capsys):
    found = helps(capsys)
    table = MANUAL.partition("## Files")[0]
    assert {words[0] for words in found} == set(re.findall(r"^\| `(\w+)", table, re.MULTILINE))
    assert [words for words, text in found.items() if "--json" not in text] == [("serve",)]


def test_a_terminal_gets_a_progress_bar_and_the_output_stays_clean(tmp_path):
    (tmp_path / "fleet.toml").write_text(SPEC)
    tanks(steps=30).write_csv(tmp_path / "log.csv")
    screen, terminal = pty.openpty()
    command, env = [sys.executable, "-m", "fleetcli", "fit", "log.csv"], os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, stderr=terminal) as process:
        os.close(terminal)
        drawn = b""
        with os.fdopen(screen, "rb", buffering=0) as file, suppress(OSError):
            while piece := file.read(4096):
                drawn += piece
        assert process.stdout.read() == b"Saved the model to model.npz.\n"
    assert re.search(rb"Fitting.*\d+%", drawn)
