"""Writes the workbooks beside it.

Needs openpyxl, xlsxwriter, xlwt, msoffcrypto-tool and LibreOffice's `soffice`.
"""

import shutil
import subprocess
import tempfile
from datetime import date, datetime, time, timedelta
from pathlib import Path

import openpyxl
import xlsxwriter
import xlwt
from msoffcrypto.format.ooxml import OOXMLFile
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.comments import Comment

here = Path(__file__).parent

# Each column's name, number format and two cells.
COLUMNS: list[tuple[str, str, object, object]] = [
    ("day", "mm-dd-yy", date(2024, 1, 31), date(1999, 12, 1)),
    ("moment", "dd/mm/yyyy hh:mm", datetime(2024, 2, 29, 23, 59, 59), datetime(2024, 3, 1)),
    ("clock", "h:mm AM/PM", time(13, 30), time(0, 0, 5)),
    ("elapsed", "[h]:mm:ss", timedelta(hours=36, minutes=15), timedelta(minutes=1)),
    ("amount", '0.00" days";[Red]-0.00', 1.234, -12.5),
    ("share", "0.0%", 0.125, 1),
    ("id", "0", 123456789012345, -7),
    ("flag", "General", True, False),
    ("words", "General", 'a "b",  c', "Zürich 東京\n😀"),
]


def write_with_xlsxwriter() -> None:
    """It counts days from 1904, and keeps its strings in the cells."""
    with xlsxwriter.Workbook(here / "1904.xlsx", {"date_1904": 1, "constant_memory": 1}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, [column[0] for column in COLUMNS])
        for row in (1, 2):
            for place, (_, code, *cells) in enumerate(COLUMNS):
                sheet.write(row, place, cells[row - 1], book.add_format({"num_format": code}))
        book.add_worksheet("formulas").write_column(0, 0, ["twice", "=2*3"])


def write_with_xlwt() -> None:
    book = xlwt.Workbook()
    book.dates_1904 = True
    sheet = book.add_sheet("cells")
    for place, (name, code, *cells) in enumerate(COLUMNS):
        sheet.write(0, place, name)
        for row, cell in enumerate(cells, 1):
            value = cell / timedelta(days=1) if isinstance(cell, timedelta) else cell
            sheet.write(row, place, value, xlwt.easyxf(num_format_str=code))
    formulas = book.add_sheet("formulas")
    formulas.write(0, 0, "twice")
    formulas.write(1, 0, xlwt.Formula("2*3"))
    # The string goes on through several records.
    long = book.add_sheet("long")
    for row, text in enumerate(["text", "é" * 9000, "東" * 9000, "end"]):
        long.write(row, 0, text)
    book.save(here / "1904.xls")


def write_with_openpyxl() -> None:
    book = openpyxl.Workbook()
    sheet = book.worksheets[0]
    for place, (name, code, *cells) in enumerate(COLUMNS, 1):
        for row, cell in enumerate([name, *cells], 1):
            sheet.cell(row, place, cell).number_format = code

    formulas = book.create_sheet("formulas")
    formulas.append(["twice", "joined", "failed", "test", "next"])
    formulas.append(["=2*3", '="a"&"b"', "=1/0", "=1<2", "=DATE(2024,1,31)+1"])
    formulas.append(["=2*0", '=""', "=NA()", "=1>2", "=E2+1"])
    formulas["E2"].number_format = formulas["E3"].number_format = "yyyy-mm-dd"

    report = book.create_sheet("report")
    report["B1"] = "Sales by shop"
    report.merge_cells("B1:E1")
    city = CellRichText("New ", TextBlock(InlineFont(b=True), "York"))
    rows = [["city", "sold", "kept"], [city, 5, 5], [None, "7", 7], ["Oslo", 9, 9], ["Oslo", 9, 9]]
    for row, values in enumerate([*rows, ["Total", 30, 30]], 3):
        for column, value in zip("BDE", values, strict=True):
            report[f"{column}{row}"] = value
    report.merge_cells("B4:B5")
    report["B6"].comment = Comment("A remark", "")

    hidden = book.create_sheet("hidden")
    hidden.append(["city", "sold"])
    hidden.append(["Rome", 1])
    hidden.sheet_state = "hidden"
    book.save(here / "uncomputed.xlsx")


def save_with_libreoffice() -> None:
    with tempfile.TemporaryDirectory() as folder:
        source = shutil.copy(here / "uncomputed.xlsx", Path(folder) / "calculated.xlsx")
        for kind in ("xlsx", "xls", "ods"):
            command = ["soffice", "--headless", "--convert-to", kind, "--outdir", here, source]
            subprocess.run([str(word) for word in command], check=True)


write_with_xlsxwriter()
write_with_xlwt()
write_with_openpyxl()
save_with_libreoffice()
with (here / "1904.xlsx").open("rb") as plain, (here / "encrypted.xlsx").open("wb") as encrypted:
    OOXMLFile(plain).encrypt("secret", encrypted)
