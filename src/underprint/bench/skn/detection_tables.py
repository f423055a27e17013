"""Tables 8, 9, 10 and 12, and the two optimisers side by side: how often an unedited mark is detected."""

from __future__ import annotations

import functools
import itertools

from underprint.bench.skn import published
from underprint.bench.skn.marks import ALPHA, FAINT_PSNR, OPTIMISERS, PAPER_PSNR, Marks, share, shares, signatures_for
from underprint.bench.skn.study import Study
from underprint.bench.tables import Table
from underprint.keys.signatures import FORMS, Signature
from underprint.watermark.luma import psnr_between
from underprint.watermark.trained.optimisers import PAPER_SQUARED_LENGTH, Embedder

_PAIRS = "Pairs are the shares of p-values below 0.05 and 0.01."
_AS_PUBLISHED = f"The paper's optimiser at {PAPER_PSNR:g} dB. {_PAIRS}"


def table8(study: Study) -> Table:
    rows = []
    for form in FORMS:
        tests = study.marks(form=form).p_values().paper_tests()
        for (test, p_values), theirs in zip(tests.items(), published.TABLE_8[form], strict=True):
            ours = f"{p_values.mean():.4f} ± {p_values.std():.4f}", shares(p_values)
            rows.append([form, test, *ours, f"{theirs[0]:.4f} ± {theirs[1]:.4f}", published.pair(theirs[2:])])
    columns = ["Signature", "Test", "p", "Detected", "Paper: p", "Paper: detected"]
    return Table("Table 8: forms of signature", columns, rows, _AS_PUBLISHED)


def table9(study: Study) -> Table:
    cases = {
        "(a) one for each picture, aligned": study.marks(),
        "(b) one for all, its sign stored": study.marks(single=True),
        "(c) one for all, two-sided": study.marks(single=True).two_sided(),
    }
    rows = [
        [name, shares(marks.p_values().combined), published.pair(theirs)]
        for (name, marks), theirs in zip(cases.items(), published.TABLE_9, strict=True)
    ]
    return Table("Table 9: one signature or many", ["Signatures", "Combined", "Paper"], rows, _AS_PUBLISHED)


def table10(study: Study) -> Table:
    rows = []
    for folder in study.unseen:
        rasters = study.rasters_in(folder)
        signatures = signatures_for(study.model, rasters, "aligned")
        paper, default = (
            Marks.made(study.model, rasters, signatures, OPTIMISERS[name], psnr).p_values()
            for name, psnr in (("paper", PAPER_PSNR), ("default", FAINT_PSNR))
        )
        rows.append([f"{folder.name} ({len(rasters)})", shares(paper.combined), share(default.verdict, ALPHA)])
    rows += [[name, published.pair(theirs), ""] for name, theirs in published.TABLE_10.items()]
    note = f"{_AS_PUBLISHED} The paper's last pair is as printed." + (
        "" if study.unseen else " Name ours with --unseen."
    )
    columns = ["Pictures", "Combined", f"Found, default optimiser at {FAINT_PSNR:g} dB"]
    return Table("Table 10: other kinds of picture", columns, rows, note)


def table12(study: Study) -> Table:
    rows = []
    for target, theirs in published.TABLE_12.items():
        marks = study.marks()
        if target != PAPER_SQUARED_LENGTH:
            optimise = functools.partial(Embedder.by_the_paper, squared_length=target)
            marks = Marks.made(study.model, study.rasters, marks.signatures, optimise, PAPER_PSNR)
        rows.append([target, *map(shares, marks.p_values().paper_tests().values())])
        rows.append([f"{target}, paper", *map(published.pair, theirs)])
    return Table("Table 12: the target squared length", ["Target", "Length", "Angle", "Combined"], rows, _AS_PUBLISHED)


def optimisers(study: Study) -> Table:
    own = [Signature.own(study.key, study.model.design.dimensions)] * len(study.rasters)
    rows = []
    for name, psnr in itertools.product(OPTIMISERS, (PAPER_PSNR, FAINT_PSNR)):
        cases = {"aligned": study.marks(name, psnr)}
        if name == "default":
            cases["the key's own"] = Marks.made(study.model, study.rasters, own, OPTIMISERS[name], psnr)
        for signature, marks in cases.items():
            p_values = marks.p_values()
            least = min(
                psnr_between(old.colour, new.colour) for old, new in zip(study.rasters, marks.rasters, strict=True)
            )
            rows.append(
                [name, signature, f"{psnr:g}", least, shares(p_values.combined), share(p_values.verdict, ALPHA)]
            )
    columns = ["Optimiser", "Signature", "dB asked", "Least dB", "Combined", f"Found at {ALPHA:g}"]
    return Table("The optimisers", columns, rows, f"First tries only, rounded to eight bits. {_PAIRS} {study.scale()}")
