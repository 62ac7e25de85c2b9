"""Completion, in the shells themselves."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

# Each loads the completion as the manual says, and prints what the shell would offer for the words in $LINE.
ASKING = {
    "bash": """
        eval "$(_STORYPROOF_COMPLETE=bash_source storyproof)"
        read -ra COMP_WORDS <<< "$LINE"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        $(complete -p storyproof | sed 's/.*-F \\([^ ]*\\).*/\\1/') storyproof; printf '%s\\n' "${COMPREPLY[@]}"
    """,
    "zsh": """
        autoload -Uz compinit; compinit -u -D
        eval "$(_STORYPROOF_COMPLETE=zsh_source storyproof)"
        compadd() { print -l -- ${(P)@[-1]} }; _describe() { print -l -- ${(P)3} }
        words=(${=LINE}); CURRENT=$#words; $_comps[storyproof]
    """,
    "fish": """
        _STORYPROOF_COMPLETE=fish_source storyproof | source
        complete --do-complete $LINE
    """,
}


@pytest.mark.slow
@pytest.mark.parametrize("shell", ASKING)
def test_a_shell_completes_a_command(shell, program, tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {"PATH": path, "HOME": str(tmp_path), "LINE": "storyproof subm"}

    ended = subprocess.run([program(shell), "-c", ASKING[shell]], env=environment, capture_output=True, text=True)

    assert ([line[:6] for line in ended.stdout.splitlines()], ended.stderr) == (["submit"], "")
