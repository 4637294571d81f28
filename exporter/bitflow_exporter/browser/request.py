"""One request of the page's, while it is being answered."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bitflow_exporter.browser.graphs import Graphs


@dataclass
class Request:
    graphs: Graphs
    report: Callable[[Any], None]  # sends news to the page
    is_stopped: bool = False  # the page would like the result now
