"""The contents of small files."""

import csv
import io

import openpyxl


def one_column(*cells):
    text = io.StringIO()
    csv.writer(text).writerows([("x", "y"), *((cell, f"c{i % 2}") for i, cell in enumerate(cells))])
    return text.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()
