"""The supplement's Tables 4 to 10, from models that are trained as they are needed and kept for the next time."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import torch
from torch import Tensor, nn

from underprint.bench.tables import Table
from underprint.bench.udh import figures, published
from underprint.pictures import StrPath
from underprint.training.curves import Curves
from underprint.training.deadline import NEVER, Deadline
from underprint.training.folder import PicturePool
from underprint.training.udh import distortions
from underprint.training.udh.distortions import stored
from underprint.training.udh.paper import PaperDesign
from underprint.training.udh.recipes import Recipe
from underprint.training.udh.tasks import PAPER_CELL, PaperTask, Schedule, apd, with_barcodes

SIDE = 128
CHANNELS = "RGB"
_NO_COVER = 128

Edit = Callable[[Tensor], Tensor]


class Study:
    """`scale` sets the width and schedule. With `further_steps`, each variant starts from the basic UDH or DDH."""

    def __init__(
        self,
        training: StrPath,
        testing: StrPath,
        folder: Path,
        scale: Recipe,
        further_steps: int | None,
        device: torch.device,
        limit: int | None,
        deadline: Deadline = NEVER,
    ) -> None:
        self.folder, self.scale, self.further_steps, self.device = folder, scale, further_steps, device
        self._deadline = deadline
        self._pools = cache(lambda side: [pool.to(device) for pool in PicturePool.for_training(training, side)])
        self._tests = cache(lambda side: PicturePool.from_folder(testing, side, limit=limit))
        self._trained: dict[str, tuple[PaperTask, Curves]] = {}

    def tables(self) -> dict[str, Callable[[], Table]]:
        return {
            "basic": self.basic_models,
            "table5": self.channel_influence,
            "table7": self.shifted_covers,
            "table8": self.noisy_containers,
            "figures": self.figures,
            "table9": lambda: self.shapes(9, published.SHAPES[:6]),
            "table10": lambda: self.shapes(10, published.SHAPES[6:]),
            "table6": self.cross_tests,
            "table4": self.architectures,
            "recipients": self.recipients,
            "barcodes": self.barcodes,
        }

    def basic_models(self) -> Table:
        """The rows of Table 4 whose models every other table starts from."""
        basic = [row for row in published.ARCHITECTURES if (_design_of(row), row.side) in _BASIC]
        return self._architectures("UDH and DDH", basic[::-1])

    def architectures(self) -> Table:
        return self._architectures("Table 4: architectures", published.ARCHITECTURES)

    def _architectures(self, title: str, theirs_by_row: Sequence[published.Architecture]) -> Table:
        rows = []
        for row in theirs_by_row:
            name = f"{row.architecture}{'-full' * row.full_unet}-{row.side}"
            task = self._task(name, _design_of(row), row.side)
            alone = self._secret_apd(task, on_cover=lambda covers: torch.full_like(covers, _NO_COVER))
            ours = [*self._scores(task), alone if row.residual_apd else "n/a"]
            theirs = [row.cover_apd, row.secret_apd, row.residual_apd or "n/a"]
            label = [row.architecture.upper(), "full" if row.full_unet else "simplified", row.side]
            rows.append([*label, *map(_beside, ours, theirs)])
        columns = ["H", "U-Net", "Side", "Cover APD", "Secret APD", "Secret APD, residual alone"]
        return Table(title, columns, rows)

    @torch.no_grad()
    def channel_influence(self) -> Table:
        model, on_residual, on_revealed = self._basic("udh").model, torch.zeros(3, 3), torch.zeros(3, 3)
        for covers, secrets, share in self._samples(self._basic("udh")):
            residual = model.residual(covers, secrets)
            revealed = model.reveal(covers + residual)
            for channel, kept in enumerate(1 - torch.eye(3).to(covers)[..., None, None]):
                on_residual[:, channel] += share * _by_channel(model.residual(covers, secrets * kept) - residual)
                on_revealed[:, channel] += share * _by_channel(model.reveal(covers + residual * kept) - revealed)
        parts = (
            ("secret", "residual", on_residual, published.SECRET_ON_RESIDUAL),
            ("residual", "revealed secret", on_revealed, published.RESIDUAL_ON_REVEALED),
        )
        rows = [
            [zeroed, f"{letter} of the {changed}", *map(_beside, ours[n].tolist(), theirs[n])]
            for zeroed, changed, ours, theirs in parts
            for n, letter in enumerate(CHANNELS)
        ]
        columns = ["Zeroed in the", "APD in", *(f"{letter} zeroed" for letter in CHANNELS)]
        return Table("Table 5: the influence of a channel", columns, rows)

    def cross_tests(self) -> Table:
        rows = []
        for hider, revealer, has_cover, *theirs in published.CROSS_TESTS:
            name = f"h-{hider}-r-{revealer}{'-no-cover' * (not has_cover)}"
            design = PaperDesign(hider, blank_cover=not has_cover)
            task = self._task(name, design, fixed_revealers=self._basic(revealer).model.revealers)
            label = f"new {hider.upper()} H, fixed {revealer.upper()} R{', no cover' * (not has_cover)}"
            rows.append([label, *map(_beside, self._scores(task), theirs)])
        return Table("Table 6: a new H for the other architecture's R", ["Pair", "Cover APD", "Secret APD"], rows)

    def shifted_covers(self) -> Table:
        def score(task: PaperTask, shift: int) -> float:
            return self._secret_apd(task, on_cover=lambda covers: stored(covers + shift))

        return self._by_magnitude("Table 7: secret APD with the cover shifted", score, published.SHIFTED)

    def noisy_containers(self) -> Table:
        def score(task: PaperTask, size: int) -> float:
            return self._secret_apd(task, on_container=lambda clean: clean + (2 * torch.rand_like(clean) - 1) * size)

        return self._by_magnitude("Table 8: secret APD with uniform noise on the container", score, published.NOISY)

    def shapes(self, number: int, shapes: tuple[published.Shape, ...]) -> Table:
        rows = [
            [
                shape.row,
                shape.label,
                *map(_beside, self._scores(self._shaped(shape)), (shape.cover_apd, shape.secret_apd)),
            ]
            for shape in shapes
        ]
        return Table(f"Table {number}: secrets in covers", ["Row", "Shape", "Cover APD", "Secret APD"], rows)

    @torch.no_grad()
    def recipients(self) -> Table:
        task = self._task("recipients", PaperDesign(recipients=3))
        scores = torch.zeros(3, 3)
        for covers, secrets, share in self._samples(task):
            own = secrets.chunk(3, 1)
            residuals = task.model.residuals(covers, secrets)
            together = stored(covers + residuals.sum(1))
            for n, revealer in enumerate(task.model.revealers):
                revealed, alone = revealer(together), revealer(stored(covers + residuals[:, n]))
                scores[n] += share * torch.tensor(
                    [apd(revealed, own[n]), apd(alone, own[n]), apd(revealed, own[n - 1])]
                )
        columns = ["R", "Own secret, all present", "Own secret, alone", "Another's secret"]
        rows = [[n + 1, *row] for n, row in enumerate(scores.tolist())]
        return Table("Three recipients: secret APD", columns, rows, f"Cover APD: {self._scores(task)[0]:.2f}.")

    @torch.no_grad()
    def barcodes(self) -> Table:
        cases: list[tuple[str, str, distortions.Distortion]] = [
            ("watermark", "none", distortions.untouched),
            ("watermark", "JPEG 50", lambda containers, _: distortions.jpeg(containers, 50)),
            ("watermark", "dropout 0.3", distortions.dropout),
            ("watermark", "blur 3x3", lambda containers, _: distortions.blur(containers, 1)),
            ("light-field", "homography and noise", distortions.light_field),
        ]
        rows = []
        for trained_on, label, distort in cases:
            task = self._task(trained_on, PaperDesign(distortion=trained_on, barcode_share=0.5))
            cover_apd = right = 0.0
            for covers, secrets, share in self._samples(task):
                codes = with_barcodes(secrets, 1, PAPER_CELL)
                containers = stored(covers + task.model.residual(covers, codes))
                errors = nn.functional.avg_pool2d(
                    task.model.reveal(distort(containers, covers)) - codes, PAPER_CELL
                ).mean(1)
                cover_apd += share * apd(containers, covers)
                right += share * float((errors.abs() < 127.5).float().mean())
            rows.append([trained_on, label, cover_apd, 100 * right])
        columns = ["Trained for", "Distortion", "Cover APD", "Bits right, %"]
        return Table("Watermarking and light field messaging: a 256-bit barcode", columns, rows)

    def figures(self) -> Table:
        basic, six_in_three = self._basic("udh"), self._shaped(published.SHAPES[4])
        self._basic("ddh")
        curves = {name.upper(): self._trained[f"{name}-{SIDE}"][1] for name in ("udh", "ddh")}
        paths = [self.folder / f"figure{number}.png" for number in (1, 2, 3, 4)]
        figures.training_curves(curves, paths[0])
        figures.pixel_influence(basic.model, *self._samples(basic)[0][:2], paths[1])
        figures.channel_dropout(basic.model, *self._samples(basic)[0][:2], paths[2])
        figures.many_in_many(six_in_three.model, *self._samples(six_in_three)[0][:2], paths[3])
        return Table("Figures 1 to 4", [], [], "\n".join(f"![{path.stem}]({path.name})" for path in paths))

    def _basic(self, architecture: str) -> PaperTask:
        return self._task(f"{architecture}-{SIDE}", PaperDesign(architecture))

    def _shaped(self, shape: published.Shape) -> PaperTask:
        design = PaperDesign(
            covers=shape.covers, secrets=shape.secrets, secret_scale=shape.secret_scale, grey_cover=shape.grey_cover
        )
        return self._task(f"row-{shape.row}", design)

    @torch.enable_grad()
    def _task(
        self, name: str, design: PaperDesign, side: int = SIDE, fixed_revealers: nn.ModuleList | None = None
    ) -> PaperTask:
        if name not in self._trained:
            further = self.further_steps if (design, side) not in _BASIC else None
            recipe = Recipe(replace(design, width=self.scale.design.width), self._schedule(design, side, further))
            start = self._basic(design.architecture[:3]).model if further else None
            training, held_out = self._pools(side)
            # In a short run, validating on them all would take longer than the training.
            held_out = PicturePool(held_out.squares[:2]) if further else held_out
            task = recipe.task((training, held_out), self.device, seed=0)
            assert isinstance(task, PaperTask)
            if start:
                task.model.start_from(start)
            if fixed_revealers:
                task.model.fix_revealers(fixed_revealers)
            self._trained[name] = task, recipe.train(task, self.folder / "models" / name, 0, self._deadline)
        return self._trained[name][0]

    def _schedule(self, design: PaperDesign, side: int, steps: int | None) -> Schedule:
        """Where a U-Net needs a larger crop than the scale's, the batch shrinks to cost about the same."""
        schedule = self.scale.schedule
        crop = (
            side if schedule.crop == schedule.side else max(schedule.crop, design.cover_multiple * design.secret_scale)
        )
        growth = 1 if schedule.crop == schedule.side else (crop // design.secret_scale // schedule.crop) ** 2
        batch = max(1, schedule.batch // max(1, growth))
        return replace(schedule, side=side, crop=crop, batch=batch, steps=steps or schedule.steps)

    def _samples(self, task: PaperTask) -> list[tuple[Tensor, Tensor, float]]:
        """Batches of test covers and secrets, each with its share of the whole."""
        torch.manual_seed(0)
        pool = self._tests(task.schedule.side)
        return [(covers, secrets, len(covers) / len(pool)) for covers, secrets in task.samples(pool)]

    def _scores(self, task: PaperTask) -> list[float]:
        return list(task.validate(self._tests(task.schedule.side)).values())

    @torch.no_grad()
    def _secret_apd(self, task: PaperTask, on_cover: Edit = torch.clone, on_container: Edit = torch.clone) -> float:
        total = 0.0
        for originals, secrets, share in self._samples(task):
            covers = on_cover(originals)
            containers = stored(on_container(stored(covers + task.model.residual(covers, secrets))))
            total += share * apd(stored(task.model.reveal(containers)), secrets)
        return total

    def _by_magnitude(
        self, title: str, score: Callable[[PaperTask, int], float], theirs: Mapping[str, tuple[float, ...]]
    ) -> Table:
        rows = []
        for name, figures_in_paper in theirs.items():
            ours = [score(self._basic(name), size) for size in published.MAGNITUDES]
            rows.append([name.upper(), *map(_beside, ours, figures_in_paper)])
        return Table(title, ["H", *map(str, published.MAGNITUDES)], rows)


_BASIC = [(PaperDesign("udh"), SIDE), (PaperDesign("ddh"), SIDE)]


def _design_of(row: published.Architecture) -> PaperDesign:
    return PaperDesign(row.architecture, full_unet=row.full_unet)


def _beside(ours: object, theirs: object) -> str:
    """Our figure, with the paper's in brackets."""
    return f"{ours:.2f} ({theirs:.2f})" if isinstance(ours, float) else str(ours)


def _by_channel(difference: Tensor) -> Tensor:
    return difference.abs().mean((0, 2, 3)).cpu()
