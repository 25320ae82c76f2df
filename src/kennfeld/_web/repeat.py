"""The commands, and the Python, that repeat what was done in the page."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from kennfeld._report.commands import command
from kennfeld._text import setting
from kennfeld._web.workspace import Answer, Fitted

_SWITCHES = {"classes": ("--numbers", "--classes"), "dayfirst": ("--monthfirst", "--dayfirst")}


def file_name(sent: str) -> str:
    r"""What a browser called a file, as a bare name.

    >>> file_name("..\\C:/exports/week 7.csv"), file_name("")
    ('week 7.csv', 'table.csv')
    """
    return re.sub(r"[\x00-\x1f\x7f]", "", re.split(r"[/\\]", sent)[-1])[-200:].lstrip(".") or "table.csv"


def model_name(table: str) -> str:
    return f"{table.rpartition('.')[0] or table}.kf"


def as_commands(fitted: Fitted, answer: Answer | None) -> str:
    model = _path(fitted.name)
    lines = [["fit", _path(fitted.table), *_options(fitted.arguments), "-o", model]] if fitted.table else []
    lines.append(["report", model, "-o", "report.html"])
    if answer:
        lines.append(["recommend", model, *_options(answer.arguments), "--report", "advice.html"])
    return "".join(f"{command('kennfeld', *words)}\n" for words in lines)


def as_python(fitted: Fitted, answer: Answer | None) -> str:
    lines = ["import kennfeld as kf", ""]
    if fitted.table:
        lines += [f"model = kf.fit({fitted.table!r}, {_keywords(fitted.arguments)})", f"model.save({fitted.name!r})"]
    else:
        lines.append(f"model = kf.load({fitted.name!r})")
    lines.append("model.report('report.html')")
    if answer:
        lines.append(f"print(model.recommend({_keywords(answer.arguments)}))")
    return "\n".join([*lines, ""])


def _path(name: str) -> str:
    return f"./{name}" if name.startswith("-") else name


def _keywords(arguments: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in arguments.items())


def _options(arguments: Mapping[str, Any]) -> Iterator[str]:
    for name, given in arguments.items():
        if name in _SWITCHES:
            yield _SWITCHES[name][given]
            continue
        if isinstance(given, Mapping):
            given = [f"{key}={'' if value is None else setting(value)}" for key, value in given.items()]
        for value in given if isinstance(given, list) else [given]:
            yield from (f"--{'input' if name == 'inputs' else name.replace('_', '-')}", str(value))
