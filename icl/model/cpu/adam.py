"""Add up the parts' gradients and take Adam's step, in one pass over the parameters."""

from icl.model.architecture import ADAM_BETAS, ADAM_EPS
from icl.model.cpu.jit.functions import kernel
from icl.model.cpu.jit.language import FLOAT32, Lanes, Value, Variable, at_most, loop, target, vector, when
from icl.model.cpu.jit.maths import sqrt
from icl.model.cpu.structs import Network, Step

#: The parameters that a thread takes at a time.
_CHUNK = 8192


def chunks(network: Network) -> Value:
    return (network.size + _CHUNK - 1) // _CHUNK


@kernel
def update(network: Network, step: Step, chunk: Value) -> None:
    step_size, correction = step.step_size.to(FLOAT32), step.square_correction.to(FLOAT32)
    for i in loop(at_most((chunk + 1) * _CHUNK, network.size), chunk * _CHUNK, target().lanes):
        c, gradient = Lanes(i), Variable(vector(0.0))
        for part in loop(step.parts):
            gradient += step.part_gradients[part][c]
            step.part_gradients[part][c] = 0.0
        with when(step.updates.equals(0)):
            step.gradient[c] = gradient
        with when(step.updates.equals(1)):
            step.average[c] += (1 - ADAM_BETAS[0]) * (gradient - step.average[c])
            step.average_square[c] += (1 - ADAM_BETAS[1]) * (gradient * gradient - step.average_square[c])
            spread = sqrt(step.average_square[c]) * correction + ADAM_EPS
            network.parameters[c] -= step_size * step.average[c] / spread
