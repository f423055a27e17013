"""Signatures: the secret directions that marking turns a network's output towards, and their tests."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray
from scipy import special

from underprint.errors import KeyFileError, OptionError
from underprint.keys.key import Key
from underprint.keys.line import format_line, parse_line
from underprint.stats.gaussian_vector import log_angle_tail, log_fisher, log_length_tail
from underprint.stats.paper_tests import PaperTests

Vector = NDArray[np.float64]
Form = Literal["naive", "orthogonal", "aligned"]
FORMS: tuple[Form, ...] = get_args(Form)

_LINE_KIND = "signature"


def keyed_normals(key: Key, purpose: str, count: int, context: bytes = b"") -> Vector:
    """Standard normal numbers from one of the key's streams, by the inverse distribution function."""
    words = np.frombuffer(key.stream(f"trained/{purpose}", 4 * count, context), "<u4")
    return np.asarray(special.ndtri((words + 0.5) / 2**32))


@dataclass(frozen=True)
class Signature:
    """A secret direction. Get one from `draw_signature`, and keep it with `to_text`.

    Attributes:
        form: how it was fitted to its picture, which the test must allow for.
        two_sided: whether the opposite direction counts too.
    """

    vector: tuple[float, ...] = field(repr=False)
    form: Form
    two_sided: bool

    def __post_init__(self) -> None:
        if self.form not in FORMS:
            raise OptionError(f"a signature's form is one of {', '.join(FORMS)}; not {self.form!r}")
        if len(self.vector) < 3 or not 0 < math.hypot(*self.vector) < math.inf:
            raise OptionError("a signature is three or more finite numbers, not all zero")

    @classmethod
    def own(cls, key: Key, dimensions: int) -> Signature:
        """The one that a key uses unless it is given another."""
        return cls(tuple(keyed_normals(key, "signature", dimensions).tolist()), "naive", two_sided=True)

    @classmethod
    def fitted(cls, drawn: Vector, output: Vector, form: Form, *, two_sided: bool = False) -> Signature:
        """A normal draw, fitted to the network's `output` on the unmarked picture as section S10 describes."""
        overlap = drawn @ output
        if form == "orthogonal" and overlap:
            drawn = drawn - output * overlap / (output @ output)
        if form == "aligned" and overlap < 0:
            drawn = -drawn
        return cls(tuple(drawn.tolist()), form, two_sided)

    @classmethod
    def from_text(cls, line: str, *, passphrase: str | None = None) -> Signature:
        """The signature in a line that `to_text` gave."""
        kind, body = parse_line(line, passphrase)
        if kind != _LINE_KIND or len(body) % 8 != 2 or body[0] >= len(FORMS):
            raise KeyFileError("this line is not a signature")
        return cls(tuple(np.frombuffer(body, "<f8", offset=2).tolist()), FORMS[body[0]], bool(body[1]))

    def to_text(self, *, passphrase: str | None = None) -> str:
        """The signature as one secret line."""
        body = bytes([FORMS.index(self.form), self.two_sided]) + np.array(self.vector, "<f8").tobytes()
        return format_line(_LINE_KIND, body, passphrase)

    def goal(self, output: Vector) -> Vector:
        """The direction in which to move `output`: the nearer end, if both count."""
        direction = np.array(self.vector)
        return -direction if self.two_sided and self._cosine(output) < 0 else direction

    def log_p(self, output: Vector) -> float:
        """The angle test, made valid for any picture, the one that the signature was fitted to included."""
        cosine = self._cosine(output)
        if cosine <= 0 and not self.two_sided:
            return 0.0
        # An orthogonal signature was drawn in one dimension fewer; an aligned one had the choice of two signs.
        dimensions = len(self.vector) - (self.form == "orthogonal")
        return log_angle_tail(cosine, dimensions, two_sided=self.two_sided or self.form == "aligned")

    def paper_tests(self, output: Vector) -> PaperTests:
        """The three tests exactly as the paper takes them."""
        length = log_length_tail(float(output @ output), len(self.vector))
        angle = log_angle_tail(self._cosine(output), len(self.vector), two_sided=self.two_sided)
        return PaperTests(*(log_p / math.log(10) for log_p in (length, angle, log_fisher(length, angle))))

    def _cosine(self, output: Vector) -> float:
        lengths = math.hypot(*output) * math.hypot(*self.vector)
        return float(np.clip(output @ self.vector / lengths, -1, 1)) if lengths else 0.0
