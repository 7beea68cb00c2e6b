"""The two networks as ONNX graphs, built from their publishers' weights.

Each takes one 224×224×3 image of bytes, and gives one feature vector.
"""

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

Weights = dict[str, np.ndarray]

# Both networks were trained on colours standardised with ImageNet's statistics.
MEAN = np.array([0.485, 0.456, 0.406])
STD = np.array([0.229, 0.224, 0.225])


class Graph:
    """Collects ONNX nodes. Values are known by name; an array becomes a constant."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def __call__(self, op: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, names, [output], **attributes))
        return output

    def _constant(self, value: np.ndarray) -> str:
        name = f"c{len(self.constants)}"
        value = value.astype(np.float32 if value.dtype.kind == "f" else np.int64)
        self.constants.append(numpy_helper.from_array(value, name))
        return name

    def image(self) -> str:
        """The input, as standardised floats of shape (1, 3, 224, 224)."""
        x = self("Cast", self("Transpose", "image", perm=[0, 3, 1, 2]), to=TensorProto.FLOAT)
        x = self("Sub", x, (255 * MEAN).reshape(3, 1, 1))
        return self("Mul", x, (1 / (255 * STD)).reshape(3, 1, 1))

    def serialise(self, features: str) -> bytes:
        graph = helper.make_graph(
            self.nodes,
            "features",
            [helper.make_tensor_value_info("image", TensorProto.UINT8, [1, 224, 224, 3])],
            [helper.make_tensor_value_info(features, TensorProto.FLOAT, None)],
            self.constants,
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
        return bytes(model.SerializeToString())


def mobilenet(weights: Weights) -> bytes:
    """MobileNetV3-Large (Howard et al. 2019), up to the 1,280 values before its classifier."""
    g = Graph()

    def conv(x: str, name: str, norm: str | None = None, stride: int = 1) -> str:
        kernel = weights[f"{name}.weight"]
        if norm is None:
            bias = weights[f"{name}.bias"]
        else:  # a frozen batch norm is a scale and a shift, so it folds into the kernel
            gain = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
            bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * gain
            kernel = kernel * gain[:, None, None, None]
        group = len(kernel) if name.endswith("conv_dw") else 1
        pads = [kernel.shape[-1] // 2] * 4
        return g("Conv", x, kernel, bias, group=group, pads=pads, strides=[stride] * 2)

    def squeeze_excite(x: str, name: str) -> str:
        gate = g("Relu", conv(g("GlobalAveragePool", x), f"{name}.conv_reduce"))
        return g("Mul", x, g("HardSigmoid", conv(gate, f"{name}.conv_expand"), alpha=1 / 6))

    x = g("HardSwish", conv(g.image(), "conv_stem", "bn1", stride=2))
    y = g("Relu", conv(x, "blocks.0.0.conv_dw", "blocks.0.0.bn1"))
    x = g("Add", conv(y, "blocks.0.0.conv_pw", "blocks.0.0.bn2"), x)

    stages = [  # blocks, the first block's stride, activation
        (2, 2, "Relu"),
        (3, 2, "Relu"),
        (4, 2, "HardSwish"),
        (2, 1, "HardSwish"),
        (3, 2, "HardSwish"),
    ]
    for stage, (blocks, stride, activation) in enumerate(stages, start=1):
        for block in range(blocks):
            at = f"blocks.{stage}.{block}"
            y = g(activation, conv(x, f"{at}.conv_pw", f"{at}.bn1"))
            y = g(activation, conv(y, f"{at}.conv_dw", f"{at}.bn2", 1 if block else stride))
            if f"{at}.se.conv_reduce.weight" in weights:
                y = squeeze_excite(y, f"{at}.se")
            y = conv(y, f"{at}.conv_pwl", f"{at}.bn3")
            x = g("Add", y, x) if block else y

    x = g("HardSwish", conv(x, "blocks.6.0.conv", "blocks.6.0.bn1"))
    return g.serialise(g("HardSwish", conv(g("GlobalAveragePool", x), "conv_head")))


def dinov2(weights: Weights) -> bytes:
    """DINOv2-small (Oquab et al. 2023), a ViT-S/14, up to its class token's 384 values."""
    g = Graph()
    width, heads, layers = 384, 6, 12

    def linear(x: str, name: str, gain: np.ndarray | float = 1.0) -> str:
        matrix, bias = weights[f"{name}.weight"].T * gain, weights[f"{name}.bias"] * gain
        return g("Gemm", x, matrix, bias)

    def norm(x: str, name: str) -> str:
        gain, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
        return g("LayerNormalization", x, gain, bias, epsilon=1e-6)

    def by_head(x: str, order: list[int]) -> str:
        return g("Transpose", g("Reshape", x, np.array([-1, heads, width // heads])), perm=order)

    def attention(asking: str, x: str, name: str) -> str:
        query = by_head(linear(asking, f"{name}.query", (width // heads) ** -0.5), [1, 0, 2])
        key = by_head(linear(x, f"{name}.key"), [1, 2, 0])
        value = by_head(linear(x, f"{name}.value"), [1, 0, 2])
        mixed = g("MatMul", g("Softmax", g("MatMul", query, key)), value)
        return g("Reshape", g("Transpose", mixed, perm=[1, 0, 2]), np.array([-1, width]))

    # Positions were learned on a 37×37 grid of patches; 224 px has 16×16.
    positions = weights["embeddings.position_embeddings"][0]
    grid = positions[1:].T.reshape(1, width, 37, 37)
    resized = g("Resize", grid, "", "", np.array([1, width, 16, 16]), mode="cubic")

    at = "embeddings.patch_embeddings.projection"
    x = g("Conv", g.image(), weights[f"{at}.weight"], weights[f"{at}.bias"], strides=[14, 14])
    x = g("Transpose", g("Reshape", g("Add", x, resized), np.array([width, -1])))
    x = g("Concat", weights["embeddings.cls_token"][0] + positions[:1], x, axis=0)

    for layer in range(layers):
        at = f"encoder.layer.{layer}"
        asking = y = norm(x, f"{at}.norm1")
        if layer == layers - 1:  # only the class token is wanted from here on
            x, asking = g("Gather", x, np.array([0])), g("Gather", y, np.array([0]))
        y = attention(asking, y, f"{at}.attention.attention")
        y = linear(y, f"{at}.attention.output.dense", weights[f"{at}.layer_scale1.lambda1"])
        x = g("Add", x, y)
        y = g("Gelu", linear(norm(x, f"{at}.norm2"), f"{at}.mlp.fc1"))
        x = g("Add", x, linear(y, f"{at}.mlp.fc2", weights[f"{at}.layer_scale2.lambda1"]))

    return g.serialise(norm(x, "layernorm"))
