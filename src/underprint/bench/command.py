"""Measure Underprint on a folder of pictures."""

SUBJECTS = {
    "watermark": "the default mark, beside the open tools that are installed",
    "video": "video marks: edits, quality, flicker and speed",
    "udh": "the hiding methods, and the UDH paper's tables",
    "batches": "folders and ledgers at scale",
    "service": "the service under load, beside the library",
    "skn": "trained keys, and the SKN paper's tables",
    "gpu": "all that needs a GPU, in pieces of a few minutes",
    "show": "print the tables in result files",
}
EXAMPLES = """\
  underprint bench watermark photos
  underprint bench udh photos --results udh.json
  underprint bench show udh.json
"""
