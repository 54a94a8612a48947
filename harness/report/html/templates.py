"""Loads the templates of the pages, in which users' text stays text."""

from pathlib import Path
from typing import TYPE_CHECKING

from harness import __version__
from harness.core.text import as_number, as_time, counted, printable, shorten

if TYPE_CHECKING:
    import jinja2


def new_environment() -> "jinja2.Environment":
    import jinja2  # slow to import, and needed only for a page

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters.update(shorten=shorten, as_number=as_number, as_time=as_time, counted=counted)
    environment.globals.update(version=__version__)
    return environment
