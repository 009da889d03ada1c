"""Eight-bit weights for an ONNX graph, with a scale for each row.

onnxruntime's own quantizer scales a whole batch at once, so a text's vector would depend on the texts beside it.
"""

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, helper, numpy_helper

WEIGHT_STEPS = 63  # of a product's weights. With all 127, sums overflow on x86 processors without VNNI
_CONSTANTS = {
    "last_axis": np.array([-1]),
    "tiny": np.array(1e-12, np.float32),
    "step": np.array(1 / 127, np.float32),
    "middle": np.array(128, np.uint8),
}


def quantize_graph(graph: GraphProto, *, products: bool) -> None:
    """Store the tables that are looked up as integers. With `products`, also multiply by weights in integers."""
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    matrices = {name for name, array in stored.items() if array.ndim == 2 and array.dtype == np.float32}
    nodes: dict[str, NodeProto] = {}  # by output, so that several products share one rounding of their input
    for node in graph.node:
        replacement = [node]
        if node.op_type == "Gather" and node.input[0] in matrices and not any(a.i for a in node.attribute):
            stored |= _rounded(node.input[0], stored[node.input[0]], 1, 127)
            replacement = _lookup(node.input[0], node.input[1], node.output[0])
        elif node.op_type == "MatMul" and node.input[1] in matrices and products:
            stored |= _rounded(node.input[1], stored[node.input[1]], 0, WEIGHT_STEPS)
            replacement = _product(node.input[0], node.input[1], node.output[0])
        nodes |= {new.output[0]: new for new in replacement}
    used = {name for node in nodes.values() for name in node.input}
    kept = [numpy_helper.from_array(array, name) for name, array in (stored | _CONSTANTS).items() if name in used]
    graph.CopyFrom(helper.make_graph(list(nodes.values()), graph.name, graph.input, graph.output, kept))


def _rounded(name: str, matrix: np.ndarray, axis: int, steps: int) -> dict[str, np.ndarray]:
    scales = np.abs(matrix).max(axis, keepdims=True) / steps + _CONSTANTS["tiny"]
    return {
        f"{name}.int{axis}": (matrix / scales).round().astype(np.int8),
        f"{name}.scales{axis}": scales if axis else scales[0],
    }


def _lookup(table: str, ids: str, out: str) -> list[NodeProto]:
    return [
        helper.make_node("Gather", [f"{table}.int1", ids], [f"{out}.int"]),
        helper.make_node("Gather", [f"{table}.scales1", ids], [f"{out}.scales"]),
        helper.make_node("Cast", [f"{out}.int"], [f"{out}.float"], to=TensorProto.FLOAT),
        helper.make_node("Mul", [f"{out}.float", f"{out}.scales"], [out]),
    ]


def _product(rows: str, weight: str, out: str) -> list[NodeProto]:
    return [
        helper.make_node("Abs", [rows], [f"{rows}.abs"]),
        helper.make_node("ReduceMax", [f"{rows}.abs", "last_axis"], [f"{rows}.max"]),
        helper.make_node("Add", [f"{rows}.max", "tiny"], [f"{rows}.range"]),
        helper.make_node("Div", [rows, f"{rows}.range"], [f"{rows}.unit"]),
        helper.make_node("QuantizeLinear", [f"{rows}.unit", "step", "middle"], [f"{rows}.int"]),
        # onnxruntime fuses the next four into one kernel.
        helper.make_node("MatMulInteger", [f"{rows}.int", f"{weight}.int0", "middle"], [f"{out}.int"]),
        helper.make_node("Cast", [f"{out}.int"], [f"{out}.float"], to=TensorProto.FLOAT),
        helper.make_node("Mul", ["step", f"{weight}.scales0"], [f"{out}.scales"]),
        helper.make_node("Mul", [f"{out}.float", f"{out}.scales"], [f"{out}.of_unit"]),
        helper.make_node("Mul", [f"{out}.of_unit", f"{rows}.range"], [out]),
    ]
