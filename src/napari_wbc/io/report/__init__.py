"""A count's report: one page to print, and tables for a spreadsheet."""

from napari_wbc.io.report.files import (
    report_name,
    write_cells_csv,
    write_csv,
    write_html,
    write_report,
)

__all__ = ["report_name", "write_cells_csv", "write_csv", "write_html", "write_report"]
