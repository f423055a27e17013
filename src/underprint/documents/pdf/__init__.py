"""PDF. pikepdf reads and writes its objects, and PDFium draws the parts of a page that need it."""
