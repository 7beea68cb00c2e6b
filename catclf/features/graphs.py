"""The networks as ONNX graphs, built from their publishers' weights.

Each takes one RGB image of bytes, and gives one row of features.
"""

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from catclf.features.mobilenet import MobileNet, folded_layers, unpack

Weights = dict[str, np.ndarray]

# Both networks were trained on colours standardised with ImageNet's statistics.
MEAN = np.array([0.485, 0.456, 0.406])
STD = np.array([0.229, 0.224, 0.225])


class Graph:
    """Collects ONNX nodes. Values are known by name; an array becomes a constant."""

    def __init__(self, side: int | None) -> None:
        self.side = side
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def __call__(self, op: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, names, [output], **attributes))
        return output

    def _constant(self, value: np.ndarray) -> str:
        name = f"c{len(self.constants)}"
        if value.dtype != np.int8:
            value = value.astype(np.float32 if value.dtype.kind == "f" else np.int64)
        self.constants.append(numpy_helper.from_array(value, name))
        return name

    def image(self) -> str:
        """The input, as standardised floats of shape (1, 3, side, side)."""
        x = self("Cast", self("Transpose", "image", perm=[0, 3, 1, 2]), to=TensorProto.FLOAT)
        x = self("Sub", x, (255 * MEAN).reshape(3, 1, 1))
        return self("Mul", x, (1 / (255 * STD)).reshape(3, 1, 1))

    def serialise(self, features: str, kind: int = TensorProto.FLOAT) -> bytes:
        shape = [1, self.side, self.side, 3]
        graph = helper.make_graph(
            self.nodes,
            "features",
            [helper.make_tensor_value_info("image", TensorProto.UINT8, shape)],
            [helper.make_tensor_value_info(features, kind, None)],
            self.constants,
        )
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
        return bytes(model.SerializeToString())


def mobilenet(weights: Weights) -> bytes:
    """The 1,280 values before MobileNet's classifier."""
    g = Graph(224)
    network = MobileNet(g, folded_layers(weights))
    _, cells = network.maps(g.image())
    return g.serialise(network.pooled(cells))


def mobilenet_patches(weights: Weights) -> bytes:
    """Our own network's vector for each patch, in sixteenths, as signed bytes."""
    g = Graph(None)
    vectors = MobileNet(g, unpack(weights["network"])).patches(g.image())
    rounded = g("QuantizeLinear", vectors, np.array(1 / 16), np.array(0, np.int8))
    return g.serialise(g("Transpose", rounded, perm=[0, 2, 3, 1]), TensorProto.INT8)


def mobilenet_scene(weights: Weights) -> bytes:
    """Those 1,280 values; the soft maximum of the locator's logits; and those logits, at 14×14.

    The locator is a logistic regression that tells whether a cell lies in a cat's box.
    The image is 448 by 320 pixels, either way up.
    """
    g, locator = Graph(None), weights["locator"]
    network = MobileNet(g, folded_layers(weights))
    _, cells = network.maps(g.image())
    whole = network.pooled(cells)
    heat = g("Conv", cells, locator[:-1].reshape(1, -1, 1, 1), locator[-1:])
    peak = g("Sub", g("ReduceLogSumExp", g("Flatten", heat), np.array([1])), np.log([14.0 * 10]))
    heat = g("Flatten", g("Resize", heat, "", "", np.array([1, 1, 14, 14]), mode="linear"))
    return g.serialise(g("Concat", g("Flatten", whole), peak, heat, axis=1))


def dinov2(weights: Weights) -> bytes:
    """The 384 values of DINOv2's class token."""
    g = Graph(224)
    return g.serialise(_dinov2(g, weights, 16, patches=False))


def dinov2_tokens(weights: Weights, grid: int) -> bytes:
    """The class token, then one for each of a square of 14 px patches, in eighths."""
    g = Graph(14 * grid)
    return g.serialise(_in_eighths(g, _dinov2(g, weights, grid, patches=True)), TensorProto.INT8)


def dinov2_patches(weights: Weights) -> bytes:
    """DINOv2's tokens for 16×16 patches, in eighths.

    A hidden layer, if the model has one, sees each beside the class token, and adds its units.
    """
    g, places = Graph(224), np.arange(16 * 16) + 1
    tokens = _in_eighths(g, _dinov2(g, weights, 16, patches=True))
    patches = g("Gather", tokens, places)
    if (hidden := weights.get("hidden")) is not None:
        pairs = g("Concat", patches, g("Gather", tokens, 0 * places), axis=1)
        sums = g("MatMul", g("Cast", pairs, to=TensorProto.FLOAT), hidden[:-1] / 8)
        units = _in_eighths(g, g("Relu", g("Add", sums, hidden[-1])))
        patches = g("Concat", patches, units, axis=1)
    return g.serialise(patches, TensorProto.INT8)


def _in_eighths(g: Graph, x: str) -> str:
    return g("QuantizeLinear", x, np.array(1 / 8), np.array(0, np.int8))


def _dinov2(g: Graph, weights: Weights, grid: int, *, patches: bool) -> str:
    """DINOv2 (Oquab et al. 2023), small or base: its class token, or all tokens.

    For all tokens it multiplies in 8 bits. Rounding to so few levels would blow up the least
    difference between two CPUs, so that graph uses only steps that give the same bits on each.
    """
    width = len(weights["layernorm.weight"])
    heads, layers = width // 64, 12

    def linear(x: str, name: str, gain: np.ndarray | float = 1.0, norm: str | None = None) -> str:
        matrix, bias = weights[f"{name}.weight"].T * gain, weights[f"{name}.bias"] * gain
        if not patches:
            return g("Gemm", x, matrix, bias)
        if norm:  # its large gains would waste the input's levels, so they go into the matrix
            bias = bias + weights[f"{norm}.bias"].astype(np.float64) @ matrix
            matrix = matrix * weights[f"{norm}.weight"][:, None]
        step = np.abs(matrix).max(axis=0) / 63 + 1e-12  # AVX2's sums would saturate past 7 bits
        levels = np.rint(matrix / step).astype(np.int8)
        return g("DynamicQuantizeMatMul", x, levels, step, "", bias, domain="com.microsoft")

    def norm(x: str, name: str, *, folded: bool) -> str:
        trained = weights[f"{name}.weight"], weights[f"{name}.bias"]
        affine = [np.ones(width)] if folded else trained
        return g("LayerNormalization", x, *affine, epsilon=1e-6)

    def by_head(x: str, order: list[int]) -> str:
        return g("Transpose", g("Reshape", x, np.array([-1, heads, width // heads])), perm=order)

    def attention(queries: str, x: str, at: str) -> str:
        name, folded = f"{at}.attention.attention", f"{at}.norm1"
        query = linear(queries, f"{name}.query", (width // heads) ** -0.5, folded)
        key = by_head(linear(x, f"{name}.key", norm=folded), [1, 2, 0])
        value = by_head(linear(x, f"{name}.value", norm=folded), [1, 0, 2])
        match = g("MatMul", by_head(query, [1, 0, 2]), key)
        if patches:  # Softmax adds up in an order that depends on the CPU
            e = g("Exp", g("Sub", match, g("ReduceMax", match, np.array([2]))))
            mixed = g("Div", g("MatMul", e, value), g("ReduceSum", e, np.array([2])))
        else:
            mixed = g("MatMul", g("Softmax", match), value)
        return g("Reshape", g("Transpose", mixed, perm=[1, 0, 2]), np.array([-1, width]))

    # Positions were learned on a 37×37 grid of patches.
    positions = weights["embeddings.position_embeddings"][0]
    learned = positions[1:].T.reshape(1, width, 37, 37)
    resized = g("Resize", learned, "", "", np.array([1, width, grid, grid]), mode="cubic")

    at = "embeddings.patch_embeddings.projection"
    x = g("Conv", g.image(), weights[f"{at}.weight"], weights[f"{at}.bias"], strides=[14, 14])
    x = g("Transpose", g("Reshape", g("Add", x, resized), np.array([width, -1])))
    x = g("Concat", weights["embeddings.cls_token"][0] + positions[:1], x, axis=0)

    for layer in range(layers):
        at = f"encoder.layer.{layer}"
        queries = y = norm(x, f"{at}.norm1", folded=patches)
        if layer == layers - 1 and not patches:  # only the class token is wanted from here on
            x, queries = g("Gather", x, np.array([0])), g("Gather", y, np.array([0]))
        y = attention(queries, y, at)
        y = linear(y, f"{at}.attention.output.dense", weights[f"{at}.layer_scale1.lambda1"])
        x = g("Add", x, y)
        y = norm(x, f"{at}.norm2", folded=patches)
        y = g("Gelu", linear(y, f"{at}.mlp.fc1", norm=f"{at}.norm2"))
        x = g("Add", x, linear(y, f"{at}.mlp.fc2", weights[f"{at}.layer_scale2.lambda1"]))

    return norm(x, "layernorm", folded=False)
