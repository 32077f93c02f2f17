"""Reads a model file into a flat list of steps.

It shares no code with dagweft's own reader, so a crosscheck also tests blocks, vars, names and
sharing. It expects a model that `dagweft check` accepts.
"""

from __future__ import annotations

import json
import re
from collections import ChainMap, Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Json = dict[str, Any]

NODE_KEYS = {"name", "op", "inputs", "repeat", "share", "trainable", "after"}
NODE_KEYS |= {"recompute", "debug", "init", "description", "if", "repeat_from", "eval"}
STANDARD_BLOCKS = Path(__file__).resolve().parents[2] / "blocks"
DECLARATIONS = {"parameters": "parameter", "constants": "constant"}
NAMED_OUTPUTS = {"values": 0, "indices": 1, "output": 0, "h_n": 1, "c_n": 2}


@dataclass(frozen=True)
class Link:
    path: str
    output: int = 0


Operand = Link | float


@dataclass
class Step:
    path: str
    op: str
    attributes: Json
    inputs: list[Operand] = field(default_factory=list)
    frozen: bool = False
    eval: bool = False


def substitute(value: Any, variables: Mapping[str, Any]) -> Any:
    if isinstance(value, list):
        return [substitute(item, variables) for item in value]
    if isinstance(value, dict):
        return {k: substitute(v, variables) for k, v in value.items() if k != "description"}
    if not isinstance(value, str) or "$" not in value:
        return value
    if re.fullmatch(r"\$\w+", value):
        return variables[value[1:]]
    formula = re.sub(r"\$(\w+)", lambda match: f"({variables[match[1]]})", value)
    if "**" in formula or not re.fullmatch(r"[\d\s()\[\],+\-*/%<>=!]+", formula):
        raise ValueError(f"`{value}` is not arithmetic")
    return eval(formula.replace("/", "//"))


def resolve_vars(defaults: Json, given: Json, outer: Mapping[str, Any]) -> Mapping[str, Any]:
    """A default may use the other vars, in any order, and the outer var that it hides."""

    class Vars(dict[str, Any]):
        def __missing__(self, name: str) -> Any:
            if name not in defaults:
                return outer[name]
            hidden = (
                {name: outer[name]}
                if f"${name}" in re.findall(r"\$\w+", str(defaults[name]))
                else {}
            )
            return substitute(defaults[name], ChainMap(hidden, self))

    return Vars(given)


@dataclass
class Scope:
    """One use of a block, or the model itself."""

    model: Model
    body: Json
    variables: Mapping[str, Any]
    values: dict[str, list[Operand]]
    outer: Scope | None = None
    prefix: str = ""
    frozen: bool = False
    eval: bool = False

    def __post_init__(self) -> None:
        for section, op in DECLARATIONS.items():
            for name, settings in self.body.get(section, {}).items():
                self.declare(name, op, settings)
        self.nodes: dict[str, Json] = {}
        unnamed: Counter[str] = Counter()
        above = list(self.body.get("inputs", ["input"]))[:1]
        for node in self.body["nodes"]:
            op = node["op"].removeprefix("$")
            name = node.get("name", f"{op}_{unnamed[op]}")
            unnamed[op] += "name" not in node
            self.nodes[name] = {"inputs": [] if op in ("arange", "full") else above, **node}
            above = [name]

    def declare(self, name: str, op: str, settings: Json) -> None:
        frozen = self.frozen or not settings.get("trainable", True)
        step = Step(self.prefix + name, op, substitute(settings, self.variables), frozen=frozen)
        self.model.steps.append(step)
        self.values[name] = [Link(step.path)]

    def expand(self) -> None:
        for name in self.nodes:
            self.outputs_of(name)

    def output_names(self) -> list[str]:
        return listed(self.body.get("outputs", list(self.nodes)[-1:]))

    def outputs_of(self, name: str) -> list[Operand]:
        if name not in self.values:
            self.values[name] = self.add_node(name, self.nodes[name])
        return self.values[name]

    def operand(self, written: str | float) -> Operand:
        if not isinstance(written, str):
            return written
        name, _, choice = written.partition(":")
        if name not in self.values and name not in self.nodes:
            return substitute(name, self.variables) if "$" in name else float(name)
        outputs = self.outputs_of(name)
        if not choice:
            return outputs[0]
        if names := self.model.block_outputs.get(self.prefix + name):
            return outputs[names.index(choice) if choice in names else int(choice)]
        assert isinstance(outputs[0], Link)
        return Link(
            outputs[0].path, NAMED_OUTPUTS[choice] if choice in NAMED_OUTPUTS else int(choice)
        )

    def add_node(self, name: str, written: Json) -> list[Operand]:
        inputs = [self.operand(item) for item in listed(written["inputs"])]
        if not substitute(written.get("if", True), self.variables):
            return inputs[:1]
        node = substitute({k: v for k, v in written.items() if k != "inputs"}, self.variables)
        path = self.prefix + name
        if "share" in node:
            self.model.shares[path] = (self.prefix, node["share"])
        if "repeat" not in node:
            return self.add_use(path, node, inputs)
        first = node.get("repeat_from", 0)
        for copy in range(first, first + node["repeat"]):
            outputs = self.add_use(f"{path}.{copy}", node, inputs)
            inputs = (outputs + inputs[len(outputs) :])[: len(inputs)]
        self.model.block_outputs[path] = self.model.block_outputs.get(f"{path}.{first}", [])
        self.model.repeats.add(path)
        return outputs

    def home_of(self, op: str) -> Scope | None:
        """The scope that defines the block of that name, if there is one."""
        if op in self.body.get("blocks", {}):
            return self
        return self.outer.home_of(op) if self.outer else None

    def with_own_gradient(self, inputs: list[Operand], outputs: list[Operand]) -> list[Operand]:
        """Adds a step that passes on the block's outputs, and holds the steps of its `backward`."""
        written = substitute(self.body["backward"], self.variables)
        node = {"op": written} if isinstance(written, str) else written
        count = 2 * len(outputs) + len(inputs) if self.home_of(node["op"]) else 1
        kept, self.model.steps = self.model.steps, []
        path = self.prefix + "backward"
        gradients = self.add_use(path, node, [Link(f"#{place}") for place in range(count)])
        attributes = {"steps": self.model.steps, "gradients": gradients, "outputs": len(outputs)}
        self.model.steps = [*kept, Step(path, "backward", attributes, [*outputs, *inputs])]
        return [Link(path, place) for place in range(len(outputs))]

    def add_use(self, path: str, node: Json, inputs: list[Operand]) -> list[Operand]:
        attributes = {key: value for key, value in node.items() if key not in NODE_KEYS}
        frozen = self.frozen or not node.get("trainable", True)
        is_eval = self.eval or node.get("eval", False)
        home = self.home_of(node["op"])
        if not home:
            self.model.steps.append(Step(path, node["op"], attributes, inputs, frozen, is_eval))
            return [Link(path)]
        body = home.body["blocks"][node["op"]]
        variables = resolve_vars(body.get("vars", {}), attributes, home.variables)
        values = {
            name: [value]
            for name, value in zip(body.get("inputs", ["input"]), inputs, strict=False)
        }
        inner = Scope(self.model, body, variables, values, home, path + ".", frozen, is_eval)
        inner.expand()
        self.model.block_outputs[path] = inner.output_names()
        outputs = [inner.operand(name) for name in inner.output_names()]
        return inner.with_own_gradient(inputs, outputs) if "backward" in body else outputs


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def typed(written: Json | str) -> Json:
    """A name alone stands for an object with that `type`."""
    return {"type": written} if isinstance(written, str) else dict(written)


def self_contained(path: Path) -> Json:
    """A file's JSON, with the blocks of other files copied in."""
    return with_blocks_inlined(json.loads(path.read_text()), path.parent)


def with_blocks_inlined(body: Json, directory: Path) -> Json:
    blocks = body.get("blocks", {})
    return body | {"blocks": {name: load_block(name, blocks[name], directory) for name in blocks}}


def load_block(name: str, block: Json | str, directory: Path) -> Json:
    if isinstance(block, str):
        block = {"file": block}
    if "file" not in block:
        return with_blocks_inlined(block, directory)
    if block["file"].startswith("std:"):
        directory, block = STANDARD_BLOCKS, block | {"file": block["file"][4:] + ".json"}
    root = self_contained(directory / block["file"])
    body = root["blocks"].pop(block.get("block", name), None)
    if body is None:
        kept = ("vars", "parameters", "constants", "blocks", "nodes", "outputs")
        inputs = list(root.get("inputs", ["input"]))
        return {key: root[key] for key in kept if key in root} | {"inputs": inputs}
    return body | {key: root.get(key, {}) | body.get(key, {}) for key in ("vars", "blocks")}


class Model:
    """Blocks and repeats are expanded, and each step comes after those that it reads."""

    def __init__(self, path: Path) -> None:
        root = self_contained(path)
        self.steps: list[Step] = []
        self.shares: dict[str, tuple[str, str]] = {}
        self.block_outputs: dict[str, list[str]] = {}
        self.repeats: set[str] = set()

        variables = resolve_vars(root.get("vars", {}), {}, {})
        self.inputs: Json = substitute(root["inputs"], variables)
        self.train: Json = substitute(root.get("train", {}), variables)
        scope = Scope(self, root, variables, {name: [Link(name)] for name in self.inputs})
        scope.expand()
        self.losses = [entry["loss"] for entry in self.train.get("losses", {}).values()]
        self.loss: str = self.train.get("loss", "losses")
        if self.losses:
            terms = [scope.operand(name) for name in self.losses]
            self.steps.append(Step(":losses", "stack", {}, terms))
            scope.values[self.loss] = scope.add_use(":sum", {"op": "sum"}, [Link(":losses")])
        names = scope.output_names() if "outputs" in root else []
        self.outputs = {name: scope.operand(name) for name in [*names, *self.losses, self.loss]}

    def owner(self, path: str) -> str:
        """The step whose weights a step uses. What is in a block shares with its counterpart."""
        sharers = [node for node in self.shares if f"{path}.".startswith(f"{node}.")]
        if not sharers:
            return path
        sharer = max(sharers, key=len)
        target = self.find_shared(sharer)
        rest = path.removeprefix(sharer)
        if sharer in self.repeats and target not in self.repeats:
            rest = re.sub(r"^\.\d+", "", rest)
        return self.owner(target + rest)

    def find_shared(self, sharer: str) -> str:
        """The name is looked for beside the node, and then in each block around it."""
        prefix, name = self.shares[sharer]
        known = ({step.path for step in self.steps} | set(self.block_outputs)) - {sharer}
        while prefix and prefix + name not in known:
            prefix = re.sub(r"[^.]*\.$", "", prefix)
        return prefix + name


def without_dropout(value: Any) -> Any:
    """A model's JSON with all dropout and noise at 0: two frameworks never draw alike."""
    if isinstance(value, list):
        return [without_dropout(item) for item in value]
    if not isinstance(value, dict):
        return value
    result = {key: without_dropout(item) for key, item in value.items()}
    if isinstance(op := result.get("op"), str):
        result |= {key: 0 for key in ("dropout", "dropout_p", "drop_prob") if key in result}
        if re.fullmatch(r"dropout(\dd)?", op):
            result["p"] = 0
        if op == "gaussian_noise":
            result["std"] = 0
    return result
