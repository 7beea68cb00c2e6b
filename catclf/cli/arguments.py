"""Refuses two slips that Typer would let by, or would repeat with a password in the message."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand, TyperOption

from catclf._support import addresses
from catclf.errors import OptionError

TAKING_ADDRESSES = ("sources", "inputs", "mqtt")  # parameters, whose own code names them safely


class Command(TyperCommand):
    """A command that takes each single value once, and an address only where one belongs."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if ctx.resilient_parsing:  # a half-typed line, for tab completion
            return super().parse_args(ctx, args)

        values, leftovers, parameters = self.make_parser(ctx).parse_args(list(args))
        for parameter, times in Counter(parameters).items():
            is_option = isinstance(parameter, TyperOption) and not parameter.is_flag
            if is_option and times > 1 and not parameter.multiple:
                raise OptionError(f"{' or '.join(parameter.opts)} can be given only once; keep one")

        for name, value in values.items():
            if name not in TAKING_ADDRESSES:
                _refuse_addresses(value if isinstance(value, list | tuple) else [value])
        _refuse_addresses(leftovers)
        return super().parse_args(ctx, args)


def check_names(words: list[str]) -> None:
    """Typer quotes a command or an option that it does not know."""
    command = [word for word in words if not word.startswith("-")][:1]
    options = [word.partition("=")[0] for word in words if word.startswith("-")]
    _refuse_addresses([*command, *options])


def _refuse_addresses(values: list[Any] | tuple[Any, ...]) -> None:
    for value in values:
        if isinstance(value, str) and addresses.looks_like_one(value):
            remedy = "pass a camera to `catclf watch`, and a broker after --mqtt"
            name = addresses.safe_name(value)
            raise OptionError(f"{name}: an address does not belong there; {remedy}")
