"""Writes the files beside it with the libraries whose output dagweft must read.

Needs numpy, pyarrow, pillow, safetensors and tifffile.
"""

import datetime
import gzip
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import tifffile
from PIL import Image
from safetensors.numpy import save_file

here = Path(__file__).parent

counting = np.arange(12).reshape(2, 3, 2)
types = ["i1", "u1", "<i2", ">u2", ">i4", "<u4", "<i8", ">u8", "<f2", ">f2", ">f4", "<f8", ">f8"]
arrays = {name: counting.astype(name) for name in types}
arrays["fortran"] = np.asfortranarray(counting.astype("f4"))
np.savez_compressed(here / "types.npz", **arrays, words=np.array(["a", "b"]))
np.savez(here / "plain.npz", x=counting.reshape(2, 6) / 2, label=np.array([2, 0]))
halves = np.array([-2.5, 2**-24, 65504, -np.inf], "f2")
tensors = {"half": halves, "long": np.array([-7, 2**31 - 1]), "flag": np.array([True, False])}
save_file(tensors, here / "types.safetensors", {"by": "numpy"})
np.save(here / "huge_integer.npy", np.array([2**31]))

days = [datetime.date(2024, 1, 31), datetime.date(2024, 3, 1), None]
table = {
    "size": pa.array([1.5, None, 4.5], pa.float32()),
    "price": [Decimal("1.25"), Decimal("2.50"), Decimal("3.00")],
    "ok": [True, False, True],
    "day": days,
    "town": pa.array(["Oslo", "Bern", "Oslo"]).dictionary_encode(),
    "label": [0, 1, 2],
    "lists": [[1], [2], []],
}
pq.write_table(pa.table(table), here / "table.parquet", row_group_size=2)
# Three gigabytes of text in a few kilobytes, by a dictionary and by shared prefixes.
long_texts = pa.DictionaryArray.from_arrays(
    np.arange(30_000, dtype="i4") % 2, ["a" * 100_000, "b" * 100_000]
)
pq.write_table(
    pa.table({"x": long_texts}),
    here / "dictionary.parquet",
    compression="zstd",
    store_schema=False,
    write_statistics=False,
)
prefixed = pa.chunked_array([pa.array(["a" * 100_000] * 100)] * 300)
pq.write_table(
    pa.table({"x": prefixed}),
    here / "prefixes.parquet",
    compression="zstd",
    use_dictionary=False,
    column_encoding="DELTA_BYTE_ARRAY",
    write_statistics=False,
)
(here / "table.csv.gz").write_bytes(
    gzip.compress(
        b"size,price,ok,day,town,label\n1.5,1.25,true,2024-01-31,Oslo,0\n"
        b",2.5,false,2024-03-01,Bern,1\n4.5,3,true,,Oslo,2\n",
        mtime=0,
    )
)

# Sixteen pixels square, white in the top left quarter and black elsewhere.
corner = np.zeros((16, 16), "u1")
corner[:8, :8] = 255
grey = Image.fromarray(corner)
grey.save(here / "grey.png")
grey.convert("1").save(here / "one_bit.png")
grey.convert("P").save(here / "palette.png")
Image.fromarray(corner.astype("u2") * 257).save(here / "deep.png")
Image.fromarray(np.dstack([corner * 0] * 3 + [255 - corner])).save(here / "alpha.png")
grey.convert("RGB").save(here / "colour.jpg", quality=95, progressive=True)
grey.convert("CMYK").save(here / "cmyk.jpg", quality=95)
turn = Image.Transpose
undoing = [turn.FLIP_LEFT_RIGHT, turn.ROTATE_180, turn.FLIP_TOP_BOTTOM, turn.TRANSPOSE]
undoing += [turn.ROTATE_90, turn.TRANSVERSE, turn.ROTATE_270]
wide = Image.fromarray(np.hstack([corner, corner * 0]))
for orientation, method in enumerate(undoing, 2):
    exif = Image.Exif()
    exif[0x112] = orientation
    wide.transpose(method).save(here / f"turned{orientation}.jpg", exif=exif, optimize=True)
Image.fromarray(np.full((2, 2), 300, "u2")).save(here / "faint.png")

for mode in ("1", "L", "P", "RGB"):
    picture = grey.convert("RGB").quantize(2) if mode == "P" else grey.convert(mode)
    picture.save(here / f"{mode}.bmp")
    picture.save(here / f"{mode}.tif", compression="group4" if mode == "1" else "tiff_lzw")
for source in ("deep.png", "alpha.png", "cmyk.jpg"):
    Image.open(here / source).save((here / source).with_suffix(".tif"), compression="zstd")
grey.convert("YCbCr").save(here / "lossy.tif", compression="jpeg")
grey.convert("F").save(here / "float.tif", compression="zstd")
grey.save(here / "lossy.webp", quality=100)
Image.open(here / "alpha.png").save(here / "alpha.webp", lossless=True)
for ending in ("tif", "webp"):
    wide.transpose(turn.ROTATE_270).save(here / f"turned8.{ending}", exif=exif, lossless=True)
for ending in ("png", "tif", "webp"):
    grey.save(here / f"two.{ending}", save_all=True, append_images=[grey.rotate(90)])
# In planes and in tiles that overhang it, with the high byte first and premultiplied alpha.
planes = np.stack([corner.astype(">u2") * 128] * 3 + [np.where(corner, 255 * 128, 65535)])
tifffile.imwrite(
    here / "tiled.tif",
    np.dstack([planes, np.broadcast_to(planes[:, :, -1:], (4, 16, 4))]).astype(">u2"),
    photometric="rgb",
    planarconfig="separate",
    extrasamples=["assocalpha"],
    tile=(32, 16),
    compression="zlib",
)
