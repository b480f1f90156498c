from tests.gateway.rig import no_real_provider, rig, runner  # noqa: F401
