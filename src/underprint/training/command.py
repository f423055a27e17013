"""Train a model on a folder of pictures. This needs the `train` extra."""

SUBJECTS = {
    "udh": "a model that hides pictures in pictures",
    "skn": "a trained key, for mark and detect",
}
EXAMPLES = """\
  underprint train udh photos -o run
  underprint train skn photos -o me.key
"""
