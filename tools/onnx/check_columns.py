"""Compares ONNX Runtime on a table's raw columns with `predict`, on made-up tables."""

import json
import sys
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from random import Random

from check_export import Check, run_checks
from exported import Fault, Json, require
from program import dagweft
from raw_tables import RawFile, Table, write_table

CITIES = [
    "Oslo",
    "New York",
    "Zürich",
    "São Paulo",
    "Москва",
    "東京",
    "St. Louis",
    "Straße",
    "Inc.",
]
WORDS = ["good", "bad", "late", "parcel", "café", "very", "not", "it", "was", "12", "123456", "!"]
MISSING = ["", "NA", "n/a", " NULL ", "?", "#DIV/0!"]

# Cells that training never saw.
ODD_CELLS = {
    "amount": ["", "NA", "1e6", "-3", "0"],
    "stamp": ["", "1700000123.5"],
    "member": ["", "TRUE"],
    "city": [
        *MISSING,
        *(spell(city) for city in CITIES for spell in (str.upper, str.lower, " {}\t".format)),
        *("new_york", "NewYork", "new  york", "Oslo.", "inc", "Zu\u0308rich", "\u00a0Oslo"),
        *("Paris", "Kraków", "大阪", "None", "_", ".", "0:oslo", "🙂"),
    ],
    "grade": [*MISSING, "a", "A", " a", "b ", "B", "c", "C"],
    "region": [*MISSING, "eu", " NA ", "na", "Apac"],
    "store_id": [*MISSING, "7", " 7", "7.0", "07", "9999", "x"],
    "day": [
        *("", "NA", "-", "2024-02-29", " 1999-12-31 ", "1900-03-01", "2023-07", "2023-05-06T07:08"),
        *("2023-05-06 23:59:59.25", "2023-05-06T07:08:09Z", "2023-05-06T01:08:09+05:30"),
        *("2023-05-06 22:08:09-08:00", "2023-05-06T22:08:09+0100", "2023-05-06 22:08:09 UTC"),
        *("2023/5/6", "2023.05.06", "2023-05-06 12:08 AM", "2023-05-06 7:08:09 pm"),
        *("Feb-2022", "SEPT 2021", "31 Jan 2022", " 7-december-2021", "May 6, 2023"),
    ],
    "born": ["", "2/29/00", "12/31/1969", "1/2/68", "01/02/07 12:30 PM", "1985-03-04"],
    "clock": ["", "NA", "0:00", "23:59", " 7:05", "7:05 PM", "12:05 am"],
    "review": [
        *MISSING,
        *("Good, VERY good!", "a\tb\nc\r\nd\x01e\x7f", "good good good good", " ".join(WORDS * 9)),
        *(
            "Cafe\u0301 ＧＯＯＤ ﬁne ½ İΣΑΣ",
            "q\u0307\u0323 e\u0302\u0323",
            "東京は 한글 \u1112\u1161\u11ab",
        ),
        *("🙂👍🏽 ไทย", "1234 12345 12345x ١٢٣٤٥", "\u200b", "\u00a0good\u2003bad"),
        # The hash has another way for each of these ranges of lengths.
        *(("abcdefg" * 400)[:length] for length in (3, 4, 8, 9, 16, 17, 33, 65, 97, 128, 129)),
        *(("abcdefg" * 400)[:length] for length in (144, 240, 241, 1024, 1025, 2500)),
    ],
}

# What the file cannot read fails the run, and names the column.
REFUSED_CELLS = {
    "member": ["2"],
    "amount": ["inf"],
    "city": ["Ｏslo"],
    "store_id": ["1,000"],
    "day": ["31.01.2024", "2023-02-29", "30 Feb 2023", "soon"],
    "born": ["31/12/99", "1/1/35", "1-2-99"],
    "clock": ["14:30:00", "noon"],
}


def made_up_row(random: Random) -> dict[str, str]:
    city, store, amount = random.randrange(len(CITIES)), random.randrange(120), random.gauss(50, 9)
    day = datetime(2021, 1, 1) + timedelta(hours=random.randrange(24 * 1000))
    words = random.choices(WORDS, k=random.randrange(5, 12))
    score = amount / 9 + city % 3 + store % 2 + day.weekday() / 3 + words.count("good")
    row = {
        "amount": f"{amount:.2f}" if random.random() < 0.9 else "",
        "stamp": str(1_700_000_000 + random.randrange(300)),
        "member": random.choice(["true", "false"]),
        "city": CITIES[city],
        "grade": random.choice(["a", "A", "b", ""]),
        "region": random.choice(["EU", "NA", "APAC"]),
        "store_id": str(store),
        "day": day.isoformat(" ") if random.random() < 0.95 else "",
        "born": (day - timedelta(days=random.randrange(7000, 18000))).strftime("%m/%d/%y"),
        "clock": f"{random.randrange(24)}:{random.randrange(60):02}",
        "review": " ".join(words),
    }
    return row | {
        "score": f"{score:.3f}",
        "price": f"{2**score:.1f}",
        "kind": ["low", "middle", "high"][(score > 8) + (score > 9.5)],
        "rich": str(int(amount > 55)),
        "late": "yes" if score > 10.5 else "no",
    }


def made_up_table(rows: int, seed: int) -> Table:
    random = Random(seed)
    made = [made_up_row(random) for _ in range(rows)]
    return {name: [row[name] for row in made] for name in made[0]}


def with_cells(cells: dict[str, list[str]]) -> Table:
    """Each of those cells in a row of its own."""
    changes = [(name, cell) for name, column in cells.items() for cell in column]
    table = made_up_table(len(changes), seed=1)
    for row, (name, cell) in enumerate(changes):
        table[name][row] = cell
    return table


def require_refusal(file: RawFile, name: str, cell: str) -> None:
    try:
        file(with_cells({name: [cell]}))
    except Exception as fault:  # ONNX Runtime's errors share no narrower base.
        require(f"column `{name}`" in str(fault), f"`{cell}` in `{name}` fails with {fault}")
    else:
        raise Fault(f"`{cell}` in `{name}` is not refused")


def trained(folder: Path, *options: str) -> Path:
    run, brief = folder / "run", ["--set", "train.epochs=3", "--threads", "1"]
    dagweft("train", folder / "model.json", "--out", run, *brief, *options)
    return run


def check_init(
    target: str, excluded: str, train: list[str], export: list[str], folder: Path
) -> None:
    write_table(folder / "train.csv", made_up_table(600, seed=0))
    others = {"score", "price", "kind", "late", "rich", *excluded.split()} - set(target.split(","))
    choice = ["--target", target, "--exclude", ",".join(others), "--set", "data.split=null"]
    dagweft("init", folder / "train.csv", *choice, "-o", folder / "model.json")
    file = RawFile(trained(folder, *train), *export)
    require(file.kinds.keys() == ODD_CELLS.keys() - others, f"the file takes {file.kinds}")
    file.compare(with_cells(ODD_CELLS))
    for name in REFUSED_CELLS.keys() - others:
        for cell in REFUSED_CELLS[name]:
            require_refusal(file, name, cell)


def check_model(model: Json, cells: Table, refused: Table, folder: Path) -> None:
    write_table(folder / "train.csv", made_up_table(600, seed=0))
    (folder / "model.json").write_text(json.dumps(model))
    file = RawFile(trained(folder))
    file.compare(with_cells(cells))
    no_rows = file({name: [] for name in file.kinds})
    require(all(column.shape == (0,) for column in no_rows.values()), f"no rows give {no_rows}")
    for name, column in refused.items():
        for cell in column:
            require_refusal(file, name, cell)


def linear_model(width: int, settings: Json, outputs: int, loss: str, target: Json) -> Json:
    return {
        "inputs": {"x": {"shape": ["batch", width]}, "y": {"shape": ["batch", outputs]}},
        "nodes": [
            {"name": "out", "op": "linear", "inputs": ["x"], "out_features": outputs},
            {"name": "loss", "op": loss, "inputs": ["out", "y"]},
        ],
        "outputs": ["out"],
        "data": {"train": "train.csv", "inputs": {"x": settings, "y": target}},
        "train": {"loss": "loss"},
    }


def written_models() -> dict[str, Callable[[Path], None]]:
    """Untrained weights are large and closed by no gate, so each encoded value shows."""
    mixed = {"columns": ["amount", "stamp", "day", "born", "clock", "city"], "standardize": True}
    scaled = linear_model(26, mixed, 1, "mse_loss", {"column": "score", "standardize": True})
    scaled["data"]["table"] = {"missing": ["-999", "unknown"]}
    gaps = {"amount": ["-999"], "day": ["unknown"], "city": [" unknown", "-999.0"]}
    ranked = {"column": "region", "values": {"EU": 1, "NA": 2.5, "APAC": -1}}
    binary = "binary_cross_entropy_with_logits"
    strict = {"columns": ["stamp", "city"], "missing": "error", "standardize": True}
    words = linear_model(64, {"column": "review", "ngrams": 3}, 1, "mse_loss", {"column": "score"})
    words["inputs"]["x"]["dtype"] = "int32"
    words["nodes"][0]["inputs"] = ["flat"]
    words["nodes"][:0] = [
        {"op": "embedding", "inputs": ["x"], "num_embeddings": 1009, "embedding_dim": 2},
        {"name": "flat", "op": "flatten"},
    ]
    return {
        "scales and stated gaps": partial(
            check_model, scaled, ODD_CELLS | {key: ODD_CELLS[key] + gaps[key] for key in gaps}, {}
        ),
        "values and a binary loss": partial(
            check_model,
            linear_model(1, ranked, 1, binary, {"column": "late"}),
            {"region": ["EU", " NA", "apac"]},
            {"region": ["", "Mars"]},
        ),
        "no gaps, and several labels": partial(
            check_model,
            linear_model(10, strict, 2, binary, {"columns": ["member", "rich"]}),
            {"city": ["OSLO", "Paris"]},
            {"stamp": [""], "city": ["NA"]},
        ),
        "each n-gram in its place": partial(check_model, words, ODD_CELLS, {}),
    }


def all_checks() -> list[Check]:
    one, two = ["--folds", "1"], ["--folds", "2"]
    return [
        ("classes in folds", partial(check_init, "kind", "", two, [])),
        ("a long tail", partial(check_init, "price", "review", two, ["--interval", "0.9"])),
        ("two targets", partial(check_init, "score,late", "review", one, ["--interval", "0.5"])),
        *written_models().items(),
    ]


if __name__ == "__main__":
    sys.exit(run_checks("columns", __doc__, all_checks()))
