import json
from pathlib import Path

VECTORS = Path(__file__).parents[1] / "service" / "vectors"


def test_only_an_attesting_receipt_shows_copies(underprint, tmp_path):
    plain, attesting = (json.loads((VECTORS / name).read_text()) for name in ("version-1.json", "receipt-2.json"))
    shown = []
    for vector in (plain, attesting):
        (tmp_path / "receipt").write_text(vector["receipt"])
        run = underprint("verify --signer", plain["signer"], str(tmp_path / "receipt"))
        assert run.code == 0
        shown.append(run.out)
    assert "Copy:" not in shown[0]
    assert all(value in shown[1] for value in attesting["verdict"]["copies"][0].values())
