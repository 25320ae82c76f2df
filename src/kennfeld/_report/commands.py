"""Commands for users to copy, in which their names stay single words."""

import os
import re
import shlex


def command(*words: object, windows: bool = os.name == "nt") -> str:
    """A line for a POSIX shell, or on Windows for PowerShell.

    >>> print(command("fit", "it's $HOME", windows=True))
    fit 'it''s $HOME'
    """
    if not windows:
        return shlex.join(map(str, words))
    return " ".join(
        word if re.fullmatch(r"[\w\\./=-]+", word) and not re.match(r"-.*\.", word) else _for_powershell(word)
        for word in map(str, words)
    )


def _for_powershell(word: str) -> str:
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"  # It takes curly quotes for straight ones.
