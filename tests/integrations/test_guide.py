"""docs/generators.md from top to bottom, with a real pipeline, openssl, curl and a server on loopback."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

import underprint as up
from underprint.service.scratch_server import ScratchServer
from underprint.workflows.manifests import actions_in, active_manifest

GUIDE = Path(__file__).parents[2] / "docs" / "generators.md"

pytest.importorskip("c2pa")
pytestmark = pytest.mark.skipif(not all(map(shutil.which, ("openssl", "curl"))), reason="needs openssl and curl")


def steps():
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", GUIDE.read_text(), re.MULTILINE | re.DOTALL):
        for step in [block] if language == "python" else block.replace("\\\n", "").splitlines():
            yield language, step


def test_the_guide_leads_from_generation_to_a_public_check(workspace, underprint, pipe, generate, tmp_path):
    class Prompted:
        def __call__(self, prompt):
            return SimpleNamespace(images=generate(pipe).images[:1])

    Path("me.key").unlink()
    names = {"pipe": Prompted()}
    with ExitStack() as stack:
        for language, step in steps():
            if language == "python":
                exec(step, names)
            elif step.startswith("underprint serve --ledger ledger.db "):
                server = stack.enter_context(ScratchServer(tmp_path, "--workers", "1", *shlex.split(step)[4:]))
            elif step.startswith("underprint "):
                assert underprint("", *shlex.split(step)[1:]).code == 0, step
            elif not step.startswith("pip "):
                if "localhost:8000" in step:
                    step = step.replace("localhost:8000", f"--noproxy '*' {server.url}")
                    step = step.replace("FINGERPRINT", names["key"].fingerprint)
                if "MANIFEST" in step:
                    newest, _ = json.loads(Path("matches.json").read_text())["matches"]
                    step = step.replace("MANIFEST", newest["manifestId"])
                command = f'underprint() {{ {shlex.quote(sys.executable)} -m underprint "$@"; }}; {step}'
                subprocess.run(["bash", "-c", command], check=True, capture_output=True)

        owner, picture = server.client("default"), Path("photo.jpg").read_bytes()
        signed = owner.upload("sign", picture=picture, recipient="Acme Ltd", format="PNG")
        result = json.loads(signed.headers["Underprint-Result"])
        assert result["manifest_id"] == active_manifest(signed.data, "PNG")["label"]
        assert up.Ledger("ledger.db").trace(signed.data, names["key"]).recipient == "Acme Ltd"
        for fields in ({"ai": "generated"}, {"ai": "drawn", "system": "A"}, {"payload": "x"}, {"recipient": ""}):
            assert owner.upload("sign", picture=picture, **fields).status == 422
        assert server.client(None).upload("sign", picture=picture).status == 401
        public = server.client(None).request("GET", "/v1/host").data.decode() + server.log.read_text()
        assert Path("signer.pem").read_text().splitlines()[1] not in public

    assert up.detect("lighthouse.png", names["key"]).payload == "job-17"
    verdict = json.loads(Path("verdict.json").read_text())
    assert (verdict["found"], verdict["owners"]) == (True, ["Lighthouse Labs"])
    recovered = active_manifest(Path("found.c2pa").read_bytes())
    assert recovered["label"] == active_manifest(Path("signed-by-host.png").read_bytes(), "PNG")["label"]
    for manifest in (recovered, active_manifest(Path("signed.png").read_bytes(), "PNG")):
        assert actions_in(manifest)[0]["softwareAgent"] == {"name": "Lighthouse", "version": "2.1"}
