"""Checks of the back ends."""

from collections.abc import Iterator
from dataclasses import replace

from stageguard_ros.core.errors import StageGuardError
from stageguard_ros.doctor.findings import Finding, Level
from stageguard_ros.runtime.backends.base import BackendSettings
from stageguard_ros.runtime.backends.choice import BY_PREFERENCE, open_backend
from stageguard_ros.runtime.backends.hardware import has_gpu
from stageguard_ros.runtime.bundle import Bundle


def check_backends(bundle: Bundle, settings: BackendSettings) -> Iterator[Finding]:
    """Each is really started. One that is missing matters if it is named, or a GPU would idle."""
    working = False
    for name in BY_PREFERENCE if settings.backend == "auto" else (settings.backend,):
        try:
            (backend := open_backend(bundle, replace(settings, backend=name))).close()
        except StageGuardError as error:
            if not working and name in (settings.backend, BY_PREFERENCE[-1]):
                yield Finding("providers", Level.FAIL, str(error))
            elif not working and has_gpu():
                yield Finding("providers", Level.WARN, str(error))
            continue
        working = True
        yield Finding("providers", Level.OK, f"{backend.description} reproduces the reference")
        yield from (Finding("providers", Level.WARN, text) for text in backend.warnings)
