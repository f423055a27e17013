def test_the_benchmark_gives_its_figures(underprint, shoot):
    run = underprint("bench batches in --only speed ledger --files 2 --rows 50 --json")
    speed, ledger = run.records
    assert (run.code, speed.pop("part"), ledger.pop("part")) == (0, "speed", "ledger")
    assert {"marking_over_recoding", "trace_over_ten_rows"} <= {*speed, *ledger}
    assert all(figure > 0 for figure in (*speed.values(), *ledger.values()))
