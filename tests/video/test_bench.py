"""`underprint bench video`, run as a command."""

import json


def test_the_benchmark_finds_five_marked_seconds(studio, master, underprint, tmp_path):
    (tmp_path / "a.mp4").write_bytes(master.read_bytes())
    results = tmp_path / "results.json"
    assert underprint(f"bench video {tmp_path} --only needle --minutes 0.2 --results {results}").code == 0
    ((_, marked, found),) = json.loads(results.read_text())["tables"]["needle"]["rows"]
    assert (marked, [round(float(word)) for word in found.split(" to ")]) == ("7 to 12", [7, 12])


def test_the_benchmark_needs_videos(underprint, tmp_path):
    assert "there are no videos" in underprint(f"bench video {tmp_path}").err
