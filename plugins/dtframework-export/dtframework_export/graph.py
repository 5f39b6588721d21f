"""A tree as an ONNX model."""

import datetime
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

import dtframework as dt
from dtframework_export.base import Export
from dtframework_export.program import Program, is_numeric
from dtframework_export.routes import refuse_spreading, routes, used
from dtframework_export.spellings import MISSING, as_texts, positions

_OPSETS = {"": 13, "ai.onnx.ml": 2}
_IR_VERSION = 7  # That of these opsets. The default is the onnx package's newest, which runtimes may not read yet.


@attrs.frozen(kw_only=True)
class Onnx(Export):
    """An ONNX model with an input of shape `(rows,)` for each feature that is tested, named after it.

    Text is given as strings, and all else as doubles with NaN for missing: booleans as 0 and 1, and times as
    microseconds (since 1970). The model is a Loop over a table of comparisons in double precision, because
    ONNX's tree operators have no way to share a subtree between a split and its surrogates.

    Attributes:
        missing_text: The string that stands for a missing value, since ONNX has no null.

    Examples:
        >>> import onnxruntime
        >>> tree = dt.Builder.id3().build({"age": [10, 30], "group": ["minor", "adult"]})
        >>> session = onnxruntime.InferenceSession(Onnx().dumps(tree), providers=["CPUExecutionProvider"])
        >>> session.run(None, {"age": np.array([12.0, 40.0])})[0].tolist()
        ['minor', 'adult']
    """

    missing_text: str = ""

    def write(self, tree: dt.Tree) -> bytes:
        """The serialized model."""
        from onnx import helper

        results, inner = _results(self.results(tree), bool(tree.classes)), routes(tree)
        refuse_spreading(inner.values(), "ONNX")
        features = used(tree, inner.values()) or list(tree.schema.features[:1])  # One is needed to count the rows.
        if not features or not all(feature.name for feature in features):
            raise dt.ModelFileError("An ONNX model needs an input, and each input needs a name.")
        _check_text([feature.name for feature in features])
        graph = _Graph("_" * (1 + max(len(f.name) - len(f.name.lstrip("_")) for f in features)))  # Unlike any input.
        encoded = [graph.add("Unsqueeze", self._encode(graph, feature), graph.constant([1])) for feature in features]
        stops = _follow(graph, graph.add("Concat", *encoded, axis=1), Program(tree.n_nodes, inner, features), tree)
        # A refused row lies past the end of the results, which Gather must report as an error.
        name = graph.prefix + self.output if self.output in tree.feature_names else self.output
        graph.nodes.append(helper.make_node("Gather", [graph.constant(results), stops], [name]))
        inputs = [_declare(f.name, float if is_numeric(f) else object, ["rows"]) for f in features]
        output = _declare(name, results.dtype, ["rows", *results.shape[1:]])
        model = helper.make_model(
            helper.make_graph(graph.nodes, "tree", inputs, [output], graph.constants),
            opset_imports=[helper.make_opsetid(domain, version) for domain, version in _OPSETS.items()],
            ir_version=_IR_VERSION,
            producer_name="dtframework",
            producer_version=dt.__version__,
        )
        return bytes(model.SerializeToString())

    def _encode(self, graph: "_Graph", feature: dt.Feature) -> str:
        if is_numeric(feature):
            return feature.name
        texts = as_texts(feature)
        if texts.get(self.missing_text, MISSING) != MISSING:
            raise dt.ModelFileError(
                f"{self.missing_text!r} is a category of {feature.name!r}, so it cannot stand for a missing value. "
                "Choose another string with missing_text=."
            )
        cases = positions(feature, (case(text) for text in texts for case in (str.lower, str.upper, str.title)))
        known = texts | cases | {self.missing_text: MISSING}
        keys, codes = list(known), list(known.values())
        _check_text(keys)
        code = graph.add(
            "LabelEncoder", feature.name, domain="ai.onnx.ml", keys_strings=keys, values_int64s=codes, default_int64=-1
        )
        is_missing = graph.add("Equal", code, graph.constant(MISSING))
        return graph.add("Where", is_missing, graph.constant(np.nan), graph.add("Cast", code, to=_type(float)))


def _check_text(texts: Sequence[str]) -> None:
    try:
        "".join(texts).encode()
    except UnicodeEncodeError as error:
        raise dt.ModelFileError(f"ONNX strings are UTF-8, which cannot hold {error.object[error.start]!r}.") from error


def _results(results: list[Any], are_classes: bool) -> Any:
    types = set(map(type, results))
    if types <= {str, datetime.date, datetime.datetime}:
        _check_text(texts := [str(result) for result in results])
        return np.array(texts, object)
    if types <= {bool, int, float} or not are_classes:
        array = np.array(results, np.int64 if types == {int} and max(map(abs, results)) < 2**63 else None)
        if array.dtype.kind in "bif" and (array.ndim > 1 or array.tolist() == results):
            return array
    raise dt.ModelFileError("No ONNX type holds all of these classes exactly. Try output='leaf'.")


def _type(dtype: Any) -> int:
    from onnx import helper

    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def _declare(name: str, dtype: Any, shape: Sequence[int | str]) -> Any:
    from onnx import helper

    return helper.make_tensor_value_info(name, _type(dtype), shape)


class _Graph:
    """Collects operators and constants, and names their outputs."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def constant(self, value: Any) -> str:
        from onnx import numpy_helper

        self.constants.append(numpy_helper.from_array(np.asarray(value), f"{self.prefix}c{len(self.constants)}"))
        return str(self.constants[-1].name)

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        from onnx import helper

        name = f"{self.prefix}n{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name


def _follow(graph: _Graph, matrix: str, program: Program, tree: dt.Tree) -> str:
    """Move every row a step at a time until none is moving, and give the step where each ends."""
    from onnx import helper, numpy_helper

    body = _Graph(graph.prefix + "b")
    count, going, step = (body.prefix + name for name in ("count", "going", "step"))

    def look_up(table: Any, at: str) -> str:
        return body.add("Gather", graph.constant(table), at)

    column = body.add("Unsqueeze", look_up(program.columns, step), graph.constant([1]))
    value = body.add("Squeeze", body.add("GatherElements", matrix, column, axis=1), graph.constant([1]))
    low, high, missing = (look_up(moves, step) for moves in np.array(program.moves).T)
    above = body.add("Greater", value, look_up(np.array(program.cuts, float), step))
    moved = body.add("Where", body.add("IsNaN", value), missing, body.add("Where", above, high, low))
    moving = body.add("Cast", body.add("Greater", moved, graph.constant(tree.n_nodes)), to=_type(np.int64))
    go_on = body.add("Greater", body.add("ReduceSum", moving, keepdims=0), graph.constant(0))

    inputs = [_declare(count, np.int64, []), _declare(going, bool, []), _declare(step, np.int64, ["rows"])]
    outputs = [_declare(go_on, bool, []), _declare(moved, np.int64, ["rows"])]
    rows = graph.add("Gather", graph.add("Shape", matrix), graph.constant([0]))
    first = graph.add("ConstantOfShape", rows, value=numpy_helper.from_array(np.array([program.first])))
    return graph.add(
        "Loop", "", graph.constant(True), first, body=helper.make_graph(body.nodes, "step", inputs, outputs)
    )
