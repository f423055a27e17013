import json
from pathlib import Path

import pytest

from underprint.bench.batches import folders
from underprint.bench.batches.folders import Bench, Cost
from underprint.ledger import Ledger


def test_each_figure_is_the_ratio_that_its_name_says(underprint, workspace, monkeypatch):
    def mark(bench, workers, *, recipients):
        """A start-up of 1 s; then 3 s a file, 1 s more with a ledger, and 1 s for each further recipient."""
        files = len(list(bench.sources.iterdir()))
        cpu = 1 + files * (3 + recipients)
        return Cost(cpu / workers, cpu, 100 + files)

    monkeypatch.setattr(Bench, "mark", mark)
    monkeypatch.setattr(Bench, "recode", lambda _: Cost(2, 2, 50))
    run = underprint("bench batches . --only speed cores flat recipients --files 2 --json --results r.json")
    figures = {name: value for record in run.records for name, value in record.items() if name != "part"}
    assert figures == pytest.approx(
        {
            "recoding_ms_a_file": 1000,
            "marking_ms_a_file": 3500,
            "marking_over_recoding": 7 / 2,
            "with_a_ledger_over_recoding": 9 / 2,
            "two_cores_over_one": 2,
            "cores_busy": 2,
            "time_a_file_at_ten_times": 81 / 9 / 10,
            "peak_megabytes": 102,
            "peak_memory_at_ten_times": 120 / 102,
            "first_recipient_ms": 4000,
            "further_recipient_over_first": 1 / 4,
            "peak_memory_with_more_recipients": 1,
        }
    )
    assert "further" in json.dumps(json.loads(Path("r.json").read_text()))


def test_a_timed_run_makes_and_records_every_copy(workspace, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("bench")
    bench = Bench(scratch)
    bench.fill([Path("photo.jpg")], 2)
    bench.mark(1, recipients=2)
    assert len(list(scratch.glob("out/*/*.jpg"))) == len(Ledger(scratch / "bench.db").search().records) == 4
    (bench.sources / "0000000.jpg").write_bytes(b"damaged")
    with pytest.raises(folders.UnderprintError, match=r"a timed run failed.*0000000"):
        bench.mark(1, recipients=0)


def test_the_large_ledger_has_the_rows_that_were_asked_for(workspace, monkeypatch):
    from underprint.bench.batches import tracing

    monkeypatch.setattr(tracing, "_ROUNDS", 1)
    figures = tracing.against_ten_rows(Path(), "photo.jpg", 50)
    assert [len(list(Ledger(f"{rows}.db").records())) for rows in (10, 50)] == [10, 50]
    assert figures["look_up_ms"] < figures["trace_ms"]
