"""Nothing that is public may go. After adding to the interface: `python tests/test_surface.py`."""

import importlib
import inspect
import re
from pathlib import Path

import click

from elog.frontends.cli import main

LISTED = Path(__file__).with_name("surface.txt")
PACKAGES = ["elog", "elog.flows", "elog.jobs", "elog.federation", "elog.market"]
MANUAL = "".join(page.read_text(encoding="utf-8") for page in (Path(__file__).parents[1] / "docs").glob("*.md"))


def parameters(name, function):
    yield name
    if inspect.isfunction(function):
        for position, own in enumerate(inspect.signature(function).parameters.values()):
            if own.name != "self":
                yield f"{name}({'*' if own.kind is own.KEYWORD_ONLY else position}: {own.name})"


def fields(cls):
    """Those of a dataclass, and those that a docstring lists under "Attributes"."""
    listed = re.findall(r"^    (\w+): ", (inspect.getdoc(cls) or "").partition("Attributes:")[2], re.MULTILINE)
    return [*getattr(cls, "__dataclass_fields__", ()), *listed]


def python_names():
    for package in map(importlib.import_module, PACKAGES):
        for name in package.__all__:
            yield from parameters(f"{package.__name__}.{name}", thing := getattr(package, name))
            members = {*vars(thing), *fields(thing)} if inspect.isclass(thing) else ()
            for member in members:
                if not member.startswith("_") and any(f"{mark}{member}" in MANUAL for mark in ".`"):
                    yield from parameters(f"{package.__name__}.{name}.{member}", getattr(thing, member, None))


def commands(command=main, name="elog"):
    yield name
    yield from (f"{name} {flag}" for param in command.params if isinstance(param, click.Option) for flag in param.opts)
    context = click.Context(command)
    for inner in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(context, inner), f"{name} {inner}")


def test_nothing_public_has_gone():
    listed = LISTED.read_text(encoding="utf-8").splitlines()
    assert "elog.load(0: path)" in listed
    assert sorted(set(listed) - {*python_names(), *commands()}) == []


if __name__ == "__main__":
    LISTED.write_text("\n".join(sorted({*python_names(), *commands()})) + "\n", encoding="utf-8")
