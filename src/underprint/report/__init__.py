"""Self-contained web pages that explain what was found to somebody who is not a specialist."""

from underprint.report.exhibits import CASE_PREVIEW_SIDE, Exhibit
from underprint.report.pages import PREVIEW_SIDE, case_page, file_page

__all__ = ["CASE_PREVIEW_SIDE", "PREVIEW_SIDE", "Exhibit", "case_page", "file_page"]
