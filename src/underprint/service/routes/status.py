"""What anyone may know about the host. These run on the event loop, where no picture and no database can delay them."""

from importlib.metadata import version

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel, Field

from underprint.service.gate import Running
from underprint.service.host_key import FormerSigner
from underprint.service.settings import Limits

VERSION = version("underprint")

router = APIRouter(tags=["Host"])


class HostEntry(BaseModel):
    version: str
    signer: str = Field(description="The Ed25519 public key that verifies this host's receipts, in hexadecimal.")
    former_signers: list[FormerSigner] = Field(description="Those that verify receipts from before each rotation.")
    limits: Limits
    returned_megabytes: int = Field(description="The larger limit on a request to detect, preview or reveal.")


@router.get("/health")
@router.head("/health", include_in_schema=False)
async def health() -> dict[str, str]:
    """Whether the server is up."""
    return {"status": "ok"}


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(service: Running) -> Response:
    """Counts and times, for Prometheus. They name no owner, key or picture."""
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)


@router.get("/v1/host")
async def describe_host(service: Running) -> HostEntry:
    """The host's limits, and the key that verifies its receipts."""
    return HostEntry(
        version=VERSION,
        signer=service.host.signer.public,
        former_signers=service.host.former_signers,
        limits=service.settings.limits,
        returned_megabytes=service.settings.limits.returned_megabytes,
    )
