"""MobileNetV3-Large (Howard et al. 2019), and our own network that is built on it.

The layers are written once, as calls of ONNX operators. `graphs` records those calls, and the
training script carries them out in PyTorch.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

Operator = Callable[..., Any]  # given an ONNX operator's name, its inputs and its attributes
Layers = dict[str, tuple[Any, Any]]  # each convolution's kernel and bias


class Block(NamedTuple):
    name: str
    kernel: int
    expanded: int
    squeezed: int  # channels in its squeeze-and-excite gate, if it has one
    channels: int
    stride: int
    activation: str


# Saved models hold their weights in this order and these shapes, so neither may change.
BLOCKS = (
    Block("blocks.1.0", 3, 64, 0, 24, 2, "Relu"),
    Block("blocks.1.1", 3, 72, 0, 24, 1, "Relu"),
    Block("blocks.2.0", 5, 72, 24, 40, 2, "Relu"),
    Block("blocks.2.1", 5, 120, 32, 40, 1, "Relu"),
    Block("blocks.2.2", 5, 120, 32, 40, 1, "Relu"),
    Block("blocks.3.0", 3, 240, 0, 80, 2, "HardSwish"),
    Block("blocks.3.1", 3, 200, 0, 80, 1, "HardSwish"),
    Block("blocks.3.2", 3, 184, 0, 80, 1, "HardSwish"),
    Block("blocks.3.3", 3, 184, 0, 80, 1, "HardSwish"),
    Block("blocks.4.0", 3, 480, 120, 112, 1, "HardSwish"),
    Block("blocks.4.1", 3, 672, 168, 112, 1, "HardSwish"),
    Block("blocks.5.0", 5, 672, 168, 160, 2, "HardSwish"),
    Block("blocks.5.1", 5, 960, 240, 160, 1, "HardSwish"),
    Block("blocks.5.2", 5, 960, 240, 160, 1, "HardSwish"),
)
FINE, COARSE = 112, 960  # channels of the last maps with a cell for each 16 and each 32 px
HIDDEN, PATCH_SIZE = 256, 192


def kernel_shapes() -> Iterator[tuple[str, tuple[int, int, int, int]]]:
    """Of each convolution in our network: channels out and in, height and width."""
    yield "conv_stem", (16, 3, 3, 3)
    yield "blocks.0.0.conv_dw", (16, 1, 3, 3)
    yield "blocks.0.0.conv_pw", (16, 16, 1, 1)
    before = 16
    for name, kernel, expanded, squeezed, channels, *_ in BLOCKS:
        yield f"{name}.conv_pw", (expanded, before, 1, 1)
        yield f"{name}.conv_dw", (expanded, 1, kernel, kernel)
        if squeezed:
            yield f"{name}.se.conv_reduce", (squeezed, expanded, 1, 1)
            yield f"{name}.se.conv_expand", (expanded, squeezed, 1, 1)
        yield f"{name}.conv_pwl", (channels, expanded, 1, 1)
        before = channels
    yield "blocks.6.0.conv", (COARSE, before, 1, 1)
    yield "patches.coarse", (HIDDEN, COARSE, 1, 1)
    yield "patches.fine", (HIDDEN, FINE, 1, 1)
    yield "patches.out", (PATCH_SIZE, HIDDEN, 1, 1)


WEIGHT_COUNT = sum(math.prod(shape) + shape[0] for _, shape in kernel_shapes())


def unpack(weights: np.ndarray) -> Layers:
    """Our network's layers, from one flat array: each kernel, followed by its bias."""
    layers = {}
    for name, shape in kernel_shapes():
        kernel, bias, weights = np.split(weights, np.cumsum([math.prod(shape), shape[0]]))
        layers[name] = kernel.reshape(shape), bias
    return layers


def batch_norms() -> dict[str, str]:
    """In timm's checkpoint, the name of the batch norm that follows a convolution."""
    norms = {"conv_stem": "bn1", "blocks.6.0.conv": "blocks.6.0.bn1"}
    norms |= {"blocks.0.0.conv_dw": "blocks.0.0.bn1", "blocks.0.0.conv_pw": "blocks.0.0.bn2"}
    for block in BLOCKS:
        for number, conv in enumerate(("conv_pw", "conv_dw", "conv_pwl"), 1):
            norms[f"{block.name}.{conv}"] = f"{block.name}.bn{number}"
    return norms


def folded_layers(weights: dict[str, np.ndarray]) -> Layers:
    """From a checkpoint. A frozen batch norm is a scale and a shift, so it folds into its layer."""
    layers, norms = {}, batch_norms()
    for name in (key.removesuffix(".weight") for key in weights if weights[key].ndim == 4):
        kernel = weights[f"{name}.weight"]
        if norm := norms.get(name):
            gain = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
            bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * gain
            layers[name] = kernel * gain[:, None, None, None], bias
        else:
            layers[name] = kernel, weights[f"{name}.bias"]
    return layers


class MobileNet(NamedTuple):
    op: Operator
    layers: Layers

    def maps(self, image: Any) -> tuple[Any, Any]:
        """The fine and the coarse map of cells."""
        op, conv = self.op, self.conv
        x = op("HardSwish", conv(image, "conv_stem", stride=2))
        y = op("Relu", conv(x, "blocks.0.0.conv_dw"))
        x = op("Add", conv(y, "blocks.0.0.conv_pw"), x)
        before = 16
        for block in BLOCKS:
            y = op(block.activation, conv(x, f"{block.name}.conv_pw"))
            y = op(block.activation, conv(y, f"{block.name}.conv_dw", block.stride))
            if block.squeezed:
                gate = op("Relu", conv(op("GlobalAveragePool", y), f"{block.name}.se.conv_reduce"))
                gate = op("HardSigmoid", conv(gate, f"{block.name}.se.conv_expand"), alpha=1 / 6)
                y = op("Mul", y, gate)
            y = conv(y, f"{block.name}.conv_pwl")
            x = op("Add", y, x) if block.channels == before else y
            before = block.channels
            if block.channels == FINE:
                fine = x
        return fine, op("HardSwish", conv(x, "blocks.6.0.conv"))

    def pooled(self, coarse: Any) -> Any:
        """The 1,280 values before the published classifier."""
        return self.op("HardSwish", self.conv(self.op("GlobalAveragePool", coarse), "conv_head"))

    def patches(self, image: Any) -> Any:
        """Our vector for each 16 px. The coarse map tells what is there, and the fine one where."""
        fine, coarse = self.maps(image)
        what = self.conv(coarse, "patches.coarse")
        what = self.op("Resize", what, "", np.array([1.0, 1, 2, 2]), mode="linear")
        hidden = self.op("Relu", self.op("Add", self.conv(fine, "patches.fine"), what))
        return self.conv(hidden, "patches.out")

    def conv(self, x: Any, name: str, stride: int = 1) -> Any:
        kernel, bias = self.layers[name]
        group = len(kernel) if name.endswith("conv_dw") else 1
        pads = [kernel.shape[-1] // 2] * 4
        return self.op("Conv", x, kernel, bias, group=group, pads=pads, strides=[stride] * 2)
