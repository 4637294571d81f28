"""How much of the firmware's allowance of flash is left for the models that ask most of it."""

from dataclasses import replace

from bitflow_host.bench.shapes import blank_model
from bitflow_host.build.firmware import built_firmware
from bitflow_host.build.fit import estimate_fit
from bitflow_host.build.hexfile import link_firmware
from bitflow_host.model.config import Config

# Every switch is on, and there are so many layers and experts that both seams between regions fall among them.
_WRITER = Config(
    512, 48, 12, 1, 8, 16, 16, expert_width=8, positions=8, recall_window=8, token_shift=True, tied_head=True,
    value_width=8, recall_input=True,
)  # fmt: skip
_LABELLER = replace(_WRITER, labels=2)
DEMANDING_SHAPES = {
    "a writer with GELU": replace(_WRITER, experts=7, dense_width=88),
    "a writer with many experts": _WRITER,
    "a writer with squared ReLU": replace(_WRITER, squared_relu=True, layers=10),
    "a writer with the original's router": replace(
        _WRITER, expert_width=0, router_width=8, token_shift=False, layers=10, experts=7, dense_width=320
    ),
    "a labeller": _LABELLER,
    "a labeller with mean_first": replace(_LABELLER, mean_first=True, recall_window=0, recall_input=False),
}


def firmware_room(config: Config) -> int:
    """In bytes, at 4 bits, which needs more kernels than 8."""
    weights = blank_model(config)
    return link_firmware(weights, estimate_fit(weights), built_firmware())[0].room
