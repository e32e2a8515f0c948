"""What the kernels see of a network, a batch and a thread's working memory. `memory` allocates them.

Activations have one row for each window of each data row. Rows are padded to whole vectors, and the padding
of weights, biases, activations and their gradients is zero.
"""

from icl.model.cpu.jit.functions import Real, Struct
from icl.model.cpu.jit.language import Doubles, Integers, Matrix, Pointer, Value


class Layer(Struct):
    inputs: Value
    outputs: Value
    weight: Matrix  # (inputs, outputs)
    bias: Pointer
    # The weight packed for the matrix products, updated after each step.
    transposed: Matrix  # (outputs, inputs), paired in bfloat16
    paired_rows: Matrix  # (inputs / 2, outputs), in bfloat16 only
    paired_columns: Matrix  # (inputs, outputs / 2), in bfloat16 only


class Norm(Struct):
    """A batch norm. Its arrays have one element for each of the m windows."""

    m: Value
    width: Value
    gain: Pointer
    shift: Pointer
    running_mean: Pointer
    running_var: Pointer
    batch_mean: Pointer
    batch_var: Pointer
    # The batch's means of the incoming gradient, and of its product with the standardised activation.
    mean_gradient: Pointer
    mean_product: Pointer
    sums: Doubles  # (parts, m, 2): each part's share of the two moments, or of those two means


class Network(Struct):
    """The numbered fields, here and below, cover three hidden layers. Fewer leave the last ones unused."""

    m: Value
    u: Value
    tanh: Value
    # Which normalisations of the embeddings apply, in this order. The paper has the last two.
    within_windows_first: Value
    across_windows: Value
    within_windows_last: Value
    tau: Real
    size: Value
    parameters: Pointer  # (size,): every weight, bias, gain and shift below is a view of it
    f1: Layer
    f2: Layer
    f3: Layer
    f4: Layer
    g1: Layer
    g2: Layer
    g3: Layer
    g4: Layer
    f1_norm: Norm
    f2_norm: Norm
    f3_norm: Norm
    g1_norm: Norm


class SavedActivations(Struct):
    """What a later pass needs: the inputs of the norms, and the gradients of their outputs."""

    f1: Matrix
    f2: Matrix
    f3: Matrix
    g1: Matrix
    f_gradient: Matrix  # of F's last norm
    g1_gradient: Matrix
    # Only where the negatives come from other rows, which other blocks hold:
    f_embedding: Matrix
    g_embedding: Matrix
    logit_gradient: Matrix


class Embedding(Struct):
    """The output of F or of G for a block."""

    values: Matrix  # their gradient takes their place, row by row
    # For the data row at hand:
    gradient: Matrix  # (m, u): of the normalised values
    column_scale: Pointer  # (u,): the factors of the normalisation across windows
    window_length: Pointer  # (m,): the divisors of the one within windows
    projection: Pointer  # (u,)


class Scratch(Struct):
    """One thread's memory for one block of rows."""

    block_rows: Value
    saved: SavedActivations  # for scoring, which takes a block through all passes at once
    windows: Matrix  # the inputs of G
    # Each hidden layer's output, normalised. If it has a norm, the backward pass overwrites it.
    f1: Matrix
    f2: Matrix
    f3: Matrix
    g1: Matrix
    g2: Matrix
    g3: Matrix
    g2_gradient: Matrix
    g3_gradient: Matrix
    f: Embedding
    g: Embedding
    g_transposed: Matrix  # (u, m)
    logits: Matrix  # (m, m)
    running: Pointer  # (u,)
    paired_left: Matrix
    paired_right: Matrix
    paired_transposed: Matrix


class Batch(Struct):
    rows: Value
    x: Matrix
    losses: Matrix  # (rows, m)
    counters: Integers  # two zeros for each shared loop


class Step(Struct):
    """What training needs beyond its batch."""

    copies: Pointer  # (rows,): how often each distinct row occurs
    all_rows: Value  # their sum
    parts: Value
    saved: SavedActivations
    part_gradients: Matrix  # (parts, size), zero between steps
    gradient: Pointer
    updates: Value  # 0 to stop at the gradient
    average: Pointer
    average_square: Pointer
    step_size: Real
    square_correction: Real
