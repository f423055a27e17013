"""Schemathesis, seeded. Set UNDERPRINT_FUZZ_EXAMPLES for a longer run."""

import os
import re
import subprocess
import sys
from pathlib import Path


def test_generated_requests_get_no_server_error_and_only_documented_answers(server, owner, small_photo, tmp_path):
    (tmp_path / "picture.png").write_bytes(small_photo)
    owner.request("PATCH", f"/v1/keys/{owner.key.fingerprint}", json={"public": True, "public_manifests": True})
    logged_before = len(server.log.read_text())
    # The token goes by way of the environment, which unlike a command line is private.
    (tmp_path / "schemathesis.toml").write_text('headers = { Authorization = "Bearer ${TOKEN}" }')
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    examples = os.environ.get("UNDERPRINT_FUZZ_EXAMPLES")
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json", "--checks", checks]
    command += ["--seed", "7", "--max-examples", examples or "12", "--mode", "all", "--suppress-health-check", "all"]
    command += ["--phases", "coverage,fuzzing,stateful" if examples else "fuzzing", "--no-color"]
    # Were it to find its own token's id, it would revoke that and test nothing more.
    server.host.database.run("UPDATE tokens SET id = 'irrevocable' WHERE owner = :owner", owner=owner.id)

    environment = os.environ | {
        "TOKEN": owner.token,
        "SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("fuzz_hooks.py")),
    }
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    print(run.stdout)
    assert run.returncode == 0, run.stderr
    log = server.log.read_text()[logged_before:]
    assert re.search("POST /v1/(mark|detect|hide) 200", log), "no picture got as far as a worker"
    assert "Traceback" not in log
