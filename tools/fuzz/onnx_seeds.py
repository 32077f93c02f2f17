"""Small ONNX models to start from: each op by itself, and the chains that exporters write."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import onnx
from onnx import TensorProto, helper, parser
from onnx.defs import OpSchema

# The shapes of the float inputs, where they are not all [2, 2, 4, 4].
SHAPES: dict[str, list[list[int]]] = {
    "Conv ConvTranspose": [[2, 2, 4, 4], [2, 2, 2, 2], [2]],
    "BatchNormalization InstanceNormalization GroupNormalization": [[2, 2, 4, 4], *[[2]] * 4],
    "LayerNormalization RMSNormalization": [[2, 4], [4], [4]],
    "Gemm": [[2, 4], [4, 4], [4]],
    "RNN": [[2, 3, 4], [1, 2, 4], [1, 2, 2], [1, 4]],
    "GRU": [[2, 3, 4], [1, 6, 4], [1, 6, 2], [1, 12]],
    "LSTM": [[2, 3, 4], [1, 8, 4], [1, 8, 2], [1, 16]],
    "Clip Pad Dropout": [[2, 2, 4, 4], [], []],
    "Resize": [[2, 2, 4, 4], [8], [4]],
    "Upsample": [[2, 2, 4, 4], [4]],
    "Range": [[], [], []],
    "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss": [[2, 4], [2], [4]],
}
# Of integer inputs and of attributes, by name.
VALUES: dict[str, Any] = {
    "shape": [2, 2, 4, 4], "sizes": [2, 2, 3, 6], "repeats": [1, 2, 1, 2], "perm": [0, 2, 3, 1],
    "starts": [0], "ends": [2], "split": [1, 1], "labels": [0, 1], "target": [0, 1],
    "kernel_shape": [2, 2], "strides": [1, 2], "dilations": [1, 1], "output_padding": [0, 1],
    "pads": [0, 1, 1, 0], "scales": [1.0, 1.0, 2.0, 2.0], "hidden_size": 2, "blocksize": 2,
    "equation": "abij,abjk->abik",
}  # fmt: skip

CHAINS = [
    """s = Shape(x)  n = Gather(s, zero)  m = Gather(s, one)  p = Mul(n, m)  q = Div(p, n)
    u = Unsqueeze(q, first)  v = Slice(s, first, last)  t = Concat<axis=0>(u, last)
    r = Range(zero, m, one)  f = Cast<to=1>(r)  z = Reshape(x, t)
    w = Transpose(z)  y = Add(w, f)""",
    """s = Shape(x)  c = ConstantOfShape(s)  e = Equal(s, last)  t = Where(e, last, s)
    b = Expand(half, t)  d = Add(b, c)  y = Mul(x, d)""",
    """m = ReduceMean<axes=[-1]>(x)  d = Sub(x, m)  s = Pow(d, two)  v = ReduceMean<axes=[-1]>(s)
    e = Add(v, half)  r = Sqrt(e)  n = Div(d, r)  g = Mul(n, row)  y = Add(g, row)""",
    """d = Div(x, root)  e = Erf(d)  a = Add(e, unit)  m = Mul(x, a)  g = Mul(m, half)
    s = Sigmoid(g)  y = Mul(g, s)""",
    """p = MatMul(x, square)  q = Add(p, row)  k = Transpose<perm=[0, 2, 1]>(x)  s = MatMul(q, k)
    h = Mul(s, half)  a = Softmax<axis=-1>(h)  y = MatMul(a, x)""",
    """c = Equal(zero, one)  y = If(c) <then_branch = a () => (float t) { t = Relu(x) },
    else_branch = b () => (float e) { e = own.Twice<slope=0.5>(x) }>""",
]
AROUND_A_CHAIN = """<ir_version: 9, opset_import: ["": 17, "own": 1]>
chain (float[n, m, 2] x) => (float y)
<int64 zero = {0}, int64 one = {1}, int64[1] first = {0}, int64[1] last = {-1}, float half = {0.5},
 float unit = {1}, float two = {2}, float root = {1.4142135}, float[2] row = {1, 2},
 float[2, 2] square = {1, 2, 3, 4}> { CHAIN }
<domain: "own", opset_import: ["": 17]>
Twice <slope> (a) => (b) { c = Add(a, a)  b = LeakyRelu<alpha: float = @slope>(c) }"""


def tensor_for(schema: OpSchema, place: int) -> TensorProto:
    formal = schema.inputs[min(place, len(schema.inputs) - 1)]
    name = f"x{place}"
    if "tensor(float)" not in formal.types or (place > 0 and formal.name == "sizes"):
        values = VALUES.get(formal.name, [1])
        if formal.name == "pads":
            values = [0, 0, 1, 1] * 2
        return helper.make_tensor(name, TensorProto.INT64, [len(values)], values)
    shapes = next((shapes for ops, shapes in SHAPES.items() if schema.name in ops.split()), [])
    shape = shapes[place] if place < len(shapes) else [2, 2, 4, 4]
    return helper.make_tensor(name, TensorProto.FLOAT, shape, [1.0] * math.prod(shape))


def attributes_of(schema: OpSchema, whole: bool) -> Iterator[onnx.AttributeProto]:
    plain = {"INT": 1, "FLOAT": 0.5, "INTS": [1]}
    for name, attribute in schema.attributes.items():
        if not (attribute.required or whole) or name == "output_shape":
            continue
        if attribute.default_value.name:
            yield attribute.default_value
        elif (value := VALUES.get(name, plain.get(attribute.type.name))) is not None:
            yield helper.make_attribute(name, value)


def model_of(schema: OpSchema, inputs: int, whole: bool, variables: int) -> onnx.ModelProto:
    tensors = [tensor_for(schema, place) for place in range(inputs)]
    node = helper.make_node(schema.name, [tensor.name for tensor in tensors], ["y"])
    node.attribute.extend(attributes_of(schema, whole))
    ports = [
        helper.make_tensor_value_info(tensor.name, tensor.data_type, ["n", *tensor.dims[1:]])
        for tensor in tensors[:variables]
    ]
    output = helper.make_empty_tensor_value_info("y")
    graph = helper.make_graph([node], "op", ports, [output], tensors[variables:])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", schema.since_version)])


def onnx_models() -> Iterator[bytes]:
    for chain in CHAINS:
        yield parser.parse_model(AROUND_A_CHAIN.replace("CHAIN", chain)).SerializeToString()
    for schema in onnx.defs.get_all_schemas_with_history():
        if schema.domain:
            continue
        counts = {schema.min_input, min(schema.max_input, 4)}
        for inputs, whole, variables in itertools.product(counts, [False, True], [0, 1]):
            yield model_of(schema, inputs, whole, variables).SerializeToString()
