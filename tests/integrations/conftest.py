"""A real diffusers pipeline with tiny random weights, and a throwaway certificate authority."""

import datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


@pytest.fixture(scope="module")
def torch():
    """On a busy machine, PyTorch's threads spend minutes waiting for each other."""
    torch = pytest.importorskip("torch")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield torch
    torch.set_num_threads(threads)


@pytest.fixture
def pipe(torch):
    """SDXL's own pipeline and classes, with tiny random weights."""
    diffusers = pytest.importorskip("diffusers")
    torch.manual_seed(0)
    unet = diffusers.UNet2DConditionModel(
        block_out_channels=(8, 8),
        layers_per_block=1,
        norm_num_groups=4,
        down_block_types=("DownBlock2D", "CrossAttnDownBlock2D"),
        up_block_types=("CrossAttnUpBlock2D", "UpBlock2D"),
        attention_head_dim=2,
        cross_attention_dim=8,
        addition_embed_type="text_time",
        addition_time_embed_dim=2,
        projection_class_embeddings_input_dim=20,
        sample_size=32,
    )
    vae = diffusers.AutoencoderKL(
        block_out_channels=(8,) * 4,
        down_block_types=("DownEncoderBlock2D",) * 4,
        up_block_types=("UpDecoderBlock2D",) * 4,
        norm_num_groups=4,
    )
    scheduler = diffusers.EulerDiscreteScheduler()
    return diffusers.StableDiffusionXLPipeline(vae, None, None, None, None, unet, scheduler, add_watermarker=False)


@pytest.fixture
def generate(torch):
    """Two pictures from `pipe`, which has no text encoder."""

    def call(pipe, **more):
        seeded = torch.Generator().manual_seed(1)
        prompt, pooled = torch.randn(2, 4, 8, generator=seeded), torch.randn(2, 8, generator=seeded)
        how = {"num_inference_steps": 1, "guidance_scale": 1, "generator": seeded}
        return pipe(prompt_embeds=prompt, pooled_prompt_embeds=pooled, **how, **more)

    return call


def certificate(name, key, issuer, issuer_key, days=1, purpose=x509.OID_EMAIL_PROTECTION):
    def named(text):
        return x509.Name([x509.NameAttribute(oid, text) for oid in (x509.OID_COMMON_NAME, x509.OID_ORGANIZATION_NAME)])

    now, is_root = datetime.datetime.now(datetime.UTC), name == issuer
    usage = x509.KeyUsage(True, False, False, False, False, is_root, is_root, False, False)
    builder = (
        x509.CertificateBuilder(named(issuer), named(name), key.public_key(), x509.random_serial_number())
        .not_valid_before(now - datetime.timedelta(2))
        .not_valid_after(now + datetime.timedelta(days))
        .add_extension(x509.BasicConstraints(is_root, None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()), critical=False)
        .add_extension(x509.ExtendedKeyUsage([purpose]), critical=False)
    )
    return builder.sign(issuer_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


@pytest.fixture(scope="session")
def issue():
    """Gives a chain and its private key, both in PEM form."""
    root = ec.generate_private_key(ec.SECP256R1())

    def new(leaf=None, passphrase=None, **how):
        leaf = leaf or ec.generate_private_key(ec.SECP256R1())
        own = certificate("Test signer", leaf, "Test root", root, **how)
        lock = serialization.BestAvailableEncryption(passphrase) if passphrase else serialization.NoEncryption()
        secret = leaf.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, lock)
        return own + certificate("Test root", root, "Test root", root), secret

    return new


@pytest.fixture
def credentials(issue):
    return issue()
