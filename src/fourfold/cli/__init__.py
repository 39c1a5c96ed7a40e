"""The command line."""

from fourfold.cli.commands import main

__all__ = ["main"]
