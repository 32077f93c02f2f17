"""Times the language server on a file of 2,000 nodes, from a message to its answer."""

import json
import statistics
import time

from pipe import Pipe, asking, opening, typing

NODES = 2000
ROUNDS = 40
PAUSE_SECONDS = 0.03  # Between keys, which is faster than anyone types.


def model_text() -> str:
    """Transformer layers of ten nodes, written out one by one, with a loss to train on."""
    nodes: list[dict[str, object]] = [{"name": "h0", "op": "linear", "out_features": "$width"}]
    for layer in range(NODES // 10):
        nodes += [
            {"name": f"norm{layer}", "op": "layer_norm"},
            {"name": f"attention{layer}", "op": "multihead_attention", "num_heads": 4},
            {"op": "dropout", "p": 0.1},
            {"name": f"mixed{layer}", "op": "add", "inputs": [f"dropout_{2 * layer}", f"h{layer}"]},
            {"op": "layer_norm"},
            {"name": f"up{layer}", "op": "linear", "out_features": "4 * $width"},
            {"op": "gelu"},
            {"name": f"down{layer}", "op": "linear", "out_features": "$width"},
            {"op": "dropout", "p": 0.1},
            {
                "name": f"h{layer + 1}",
                "op": "add",
                "inputs": [f"dropout_{2 * layer + 1}", f"mixed{layer}"],
            },
        ]
    nodes.append({"name": "loss", "op": "mse_loss", "inputs": [f"h{NODES // 10}", "y"]})
    inputs = {name: {"shape": ["batch", "time", 64]} for name in "xy"}
    head = json.dumps({"vars": {"width": 64}, "inputs": inputs, "train": {"loss": "loss"}})
    return head[:-1] + ', "nodes": [\n' + ",\n".join(map(json.dumps, nodes)) + "\n]}\n"


def report(title: str, pipe: Pipe, message: bytes, before: bytes = b"", after: bytes = b"") -> None:
    """`before` and `after` are edits around each timed message."""
    times = []
    for _ in range(ROUNDS):
        if before:
            pipe.exchange(before)
        time.sleep(PAUSE_SECONDS)
        start = time.perf_counter()
        answer = pipe.exchange(message)
        times.append(1000 * (time.perf_counter() - start))
        if after:
            assert pipe.exchange(after)["params"]["diagnostics"] == []
    count = len(answer["result"] if "id" in answer else answer["params"]["diagnostics"])
    median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(
        f"{title:42} median {median:5.1f} ms, 95th percentile {slow:5.1f} ms, {count} items",
        flush=True,
    )


def main() -> None:
    text = model_text()
    # The last layer, so that a fault there leaves all the other nodes to be checked.
    line = NODES - 1
    row = text.split("\n")[line]

    def place(column: int) -> dict[str, int]:
        return {"line": line, "character": column}

    def edit(after: str, typed: str) -> tuple[bytes, bytes]:
        column = row.index(after) + len(after)
        here = place(column)
        return typing(typed, here, here), typing("", here, place(column + len(typed)))

    with Pipe() as pipe:
        pipe.initialize()
        assert pipe.exchange(opening(text))["params"]["diagnostics"] == []
        for title, (do, undo) in {
            "diagnostics, the model stays sound": edit('"name": "down', "x"),
            "diagnostics, a wrong shape": edit('"$width', " + 1"),
            "diagnostics, a half-written key": edit('"linear", ', '"bi'),
        }.items():
            report(title, pipe, do, after=undo)
        touch = typing("", place(0), place(0))
        screen = {"start": {"line": line - 60, "character": 0}, "end": place(0)}
        report("then the hints of 60 lines", pipe, asking("inlayHint", range=screen), touch)
        at_op = place(row.index("linear"))
        report("or the completion of an op", pipe, asking("completion", position=at_op), touch)


if __name__ == "__main__":
    main()
