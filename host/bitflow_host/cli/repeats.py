"""Refusing an option that is given twice, where the second would silently replace the first."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand, TyperOption


class RefusesRepeats(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if count > 1 and isinstance(option, TyperOption) and not option.multiple:
                if not option.is_flag:
                    ctx.fail(
                        f"{option.opts[0]} is given {count} times, and {self.name} takes one. Leave the others out."
                    )
                if set(option.opts) & set(args) and set(option.secondary_opts) & set(args):
                    ctx.fail(f"{option.opts[0]} and {option.secondary_opts[0]} are opposites. Leave one out.")
        return super().parse_args(ctx, args)
