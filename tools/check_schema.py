"""Checks the schema of model files with a standard validator.

It must accept every model in the repository, and refuse each once an attribute is misspelt.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jsonschema import Draft7Validator
from jsonschema.exceptions import best_match

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = ("examples", "bench/workloads", "bench/further", "tests/ir/model/sound")


def models() -> Iterator[tuple[Path, dict[str, Any]]]:
    for folder in FOLDERS:
        for file in sorted((ROOT / folder).rglob("*.json")):
            content = json.loads(file.read_text())
            if "nodes" in content or "blocks" in content:
                yield file.relative_to(ROOT), content


def misspell_attribute(model: dict[str, Any], node_keys: set[str]) -> bool:
    """Adds a letter to the first attribute of an op. False if the model has none."""
    blocks = model.get("blocks", {})
    for node in model.get("nodes", []):
        attributes = sorted(node.keys() - node_keys)
        if attributes and node["op"] not in blocks and not node["op"].startswith("$"):
            node[attributes[0] + "s"] = node[attributes[0]]
            return True
    return False


def main() -> None:
    schema = json.loads((ROOT / "schemas/model.schema.json").read_text())
    Draft7Validator.check_schema(schema)
    validator = Draft7Validator(schema)
    node_keys = set(schema["definitions"]["node"]["properties"])
    faults = []
    misspelt = 0
    for file, model in models():
        if error := best_match(validator.iter_errors(model)):
            faults.append(f"{file}: {error.json_path}: {error.message}")
        elif misspell_attribute(model, node_keys):
            misspelt += 1
            if validator.is_valid(model):
                faults.append(f"{file}: accepted with a misspelt attribute")
    if faults or misspelt == 0:
        sys.exit("\n".join(faults) or "found no model to check")
    print(f"The schema accepts every model, and refuses all {misspelt} that were misspelt.")


if __name__ == "__main__":
    main()
