"""Hide a picture, or any file, in a cover picture.

methods:
  sealed      encrypted, and by far the best quality; survives only an exact copy
  robust      encrypted; up to about 4 kB, which survive the resizing and JPEG of a chat app
  udh         a neural code that degrades gently under noise; needs a lossless format
  udh-robust  a picture, which survives JPEG, blur, dropout or slight resizing
  udh-screen  survives a photo of a screen

Of a secret picture only the pixels are hidden, not its metadata, unless you ask with --exact.
"""

from __future__ import annotations

import argparse

from underprint.console import options, terminal
from underprint.errors import OptionError
from underprint.hiding import METHODS
from underprint.keys import Key
from underprint.workflows.hide import hide_file

EXAMPLES = """\
  underprint hide cover.png secret.jpg --key me.key -o container.png
  underprint hide cover.jpg note.txt --key me.key -o container.jpg
  underprint hide cover.png for-ann.jpg for-bo.pdf --key ann.key --key bo.key -o container.png
  underprint hide a.png b.png one.jpg two.jpg three.jpg --key me.key -o a2.png -o b2.png
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a cover for each output, and then the secrets")
    parser.add_argument("-o", "--output", action="append", required=True, metavar="FILE", help="the container to write")
    parser.add_argument(
        "-k", "--key", action="append", metavar="FILE", help="the key file; repeat it for each recipient"
    )
    how = parser.add_mutually_exclusive_group()
    how.add_argument("--method", choices=METHODS, help="how to hide (default: sealed, or robust for a JPEG or AVIF)")
    add_model(how)
    parser.add_argument("--recipients", type=int, metavar="N", help="how many, for a model that has no key")
    parser.add_argument("--exact", action="store_true", help="hide picture files byte for byte, metadata included")
    parser.add_argument("--allow-loss", action="store_true", help="go on if frames, transparency or HDR would be lost")
    options.add_force(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    covers, secrets = arguments.files[: len(arguments.output)], arguments.files[len(arguments.output) :]
    if not secrets:
        raise OptionError("name a cover for each output, and then at least one secret")
    keys: list[Key | None] = [None] * (arguments.recipients or 1)
    if needs_key(arguments):
        keys = [*options.load_keys(arguments)]
        if arguments.recipients is not None or len(keys) < len(arguments.key or []):
            raise OptionError("each recipient is named by a different --key")
    hidden = hide_file(
        covers,
        secrets,
        arguments.output,
        keys,
        method=arguments.method,
        model=arguments.model,
        exact=arguments.exact,
        allow_loss=arguments.allow_loss,
        force=arguments.force,
    )
    for loss in hidden.left_out:
        terminal.note(f"Left out of the container: {loss}.")
    if keys[0] is None:
        terminal.note("This model has no key: anyone who has it can reveal the secret.")
    for path in hidden.paths:
        if arguments.json:
            terminal.say_json({"path": str(path), "method": hidden.method, "left_out": hidden.left_out})
        else:
            terminal.say(f"{path}: hidden with {hidden.method}")
    return terminal.SUCCEEDED


def add_model(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--model", metavar="FILE", help="a model from `underprint train udh`")


def needs_key(arguments: argparse.Namespace) -> bool:
    """Whether to load a key. A model in the paper's form has none, and a key in the environment is not meant for it."""
    if arguments.key or arguments.model is None:
        return True
    from underprint.hiding.udh import model_file

    return isinstance(model_file.load(arguments.model).spec, model_file.KeyedSpec)
