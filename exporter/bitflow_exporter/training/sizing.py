"""Making a planned model fit the board, before any time goes into training it."""

from dataclasses import replace

import numpy as np

from bitflow_exporter.training.plan import Plan
from bitflow_exporter.training.presets import reshaped
from bitflow_host.build.fit import Fit, estimate_fit
from bitflow_host.errors import BitFlowError
from bitflow_host.model.tensors import tensors_of, weight_count
from bitflow_host.model.weights import LONGEST_NAME, Quantised

_MOST_WEIGHTS = 310_000  # more than the flash holds at 4 bits, so a larger model is not worth laying out


def fit_to_board(plan: Plan, may_narrow: bool) -> tuple[Plan, Fit]:
    """The plan at 8 bits, or else at 4, or else, for a script whose vocabulary takes more flash, a little narrower."""
    widths = range(plan.config.dense_width, 0, -8) if may_narrow else [plan.config.dense_width]
    for bits, dense_width in [(8, widths[0]), *((4, width) for width in widths)]:
        candidate = replace(plan, bits=bits, config=replace(plan.config, dense_width=dense_width))
        if not (fit := fit_of(candidate)).problem:
            return candidate, fit
    raise BitFlowError(f"That model will not fit the board: {fit.problem}. {_nearest_that_fits(candidate)}")


def fit_of(plan: Plan) -> Fit:
    zeros = {
        name: Quantised(
            np.zeros(shape, np.int8), 1.0, np.ones(shape[0], np.uint8) if role.is_packable and plan.bits == 4 else None
        )
        for name, (role, shape) in tensors_of(plan.config).items()
    }
    return estimate_fit(replace(plan.weights(zeros), name="x" * LONGEST_NAME))


def _nearest_that_fits(plan: Plan) -> str:
    for layers in range(plan.config.layers, 0, -1):
        for width in reversed(range(8, plan.config.width + 1, 8)):
            config = reshaped(plan.config, width=width, layers=layers)
            if weight_count(config) < _MOST_WEIGHTS and not fit_of(replace(plan, config=config)).problem:
                return f"The nearest that does is --width {width} --layers {layers}."
    return "Ask for a smaller --vocabulary."
