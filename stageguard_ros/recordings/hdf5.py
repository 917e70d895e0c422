"""The HDF5 files of LIBERO, robomimic, Isaac Lab and ALOHA."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from types import ModuleType
from typing import Any

from stageguard_ros.core.errors import StageGuardError, located
from stageguard_ros.core.limits import MAX_JOINTS
from stageguard_ros.core.overrides import Overrides
from stageguard_ros.core.samples import JointSample, Sample
from stageguard_ros.recordings import hdf5_images, hdf5_layouts
from stageguard_ros.recordings.episode import Content, Selection, Stream
from stageguard_ros.recordings.hdf5_layouts import ALOHA, GUESS, Rate
from stageguard_ros.recordings.libraries import require
from stageguard_ros.recordings.video import to_stamp_ns
from stageguard_ros.recordings.view import ROBOT_FILE, View, settle_with
from stageguard_ros.sensors.signal_values import from_row

_DEEPEST = 4  # Links can make a group hold itself.
_BLOCK_BYTES, _BLOCK_STEPS = 8 << 20, 64
_POSITIONS, _EFFORTS, _VELOCITIES = "qpos", "effort", "qvel"  # ALOHA's.


@dataclass(frozen=True)
class Hdf5Episode:
    """`group` holds its observations, each an array with an element for each step."""

    id: int | str
    files: tuple[Path]
    group: str
    overrides: Overrides
    warnings: list[str] = field(default_factory=list)
    start_ns = 0

    def streams(self) -> tuple[Stream, ...]:
        with _opened(self.files[0]) as file:
            return tuple(self._survey(file, self._arrays(file))[0].values())

    def samples(self, selection: Selection) -> Iterator[Sample]:
        with _opened(self.files[0]) as file:
            arrays = self._arrays(file)
            (streams, views), rate_hz = self._survey(file, arrays), self._rate(file).hz
            needed = [*selection.cameras.values(), *selection.joints]
            signals = [source.column_name for source in selection.signals.values()]
            efforts = [_EFFORTS for name in selection.joints if streams[name].effort_names]
            readers = {name: _elements(arrays[name]) for name in (*needed, *signals, *efforts)}
            converters = {
                name: hdf5_images.converter(name, arrays[name], self._warn)
                for name in selection.cameras.values()
            }
            names = {name: streams[name].joint_names for name in readers}
            for step in range(min((len(arrays[name]) for name in needed or signals), default=0)):
                stamp_ns = to_stamp_ns(step / rate_hz)
                row = {name: next(its) for name, its in readers.items() if step < len(arrays[name])}
                if signals and all(name in row for name in signals):
                    yield from_row(stamp_ns, row, names, selection.signals)
                for name in selection.joints:
                    effort = row[_EFFORTS].tolist() if streams[name].effort_names else ()
                    yield JointSample(stamp_ns, names[name], row[name], effort)
                for camera, name in selection.cameras.items():
                    yield views[name].frame(camera, stamp_ns, partial(converters[name], row[name]))

    def _arrays(self, file: Any) -> dict[str, Any]:
        if not isinstance(file.get(self.group), _h5py().Group):
            raise StageGuardError(
                f"has no {self.group}, so no images; record it with observations, or render them "
                "from its states, as robomimic's dataset_states_to_obs.py does"
            )
        prefix = "images/" if self.group == ALOHA else ""
        return {name.removeprefix(prefix): array for name, array in _walk(file[self.group])}

    def _rate(self, file: Any) -> Rate:
        if self.overrides.rate_hz:
            return Rate(self.overrides.rate_hz, ROBOT_FILE)
        return hdf5_layouts.rate_of(file, self.group)

    def _survey(
        self, file: Any, arrays: Mapping[str, Any]
    ) -> tuple[dict[str, Stream], dict[str, View]]:
        """Every array's stream and each camera's view, with a warning for each guess."""
        rate, usual = self._rate(file), hdf5_layouts.view_of(file, self.group, arrays)
        if rate.origin.startswith(GUESS):
            self._warn(
                f"the file states no rate, so {rate.hz:g} Hz is {rate.origin}; "
                + settle_with(f"rate_hz: {rate.hz:g}")
            )
        streams, views = {}, {}
        for name, array in arrays.items():
            if array.ndim <= 2 and array.dtype.kind != "f":  # Its first element is looked at.
                _check_filters(array)
            stream = Stream(
                name, array.dtype.name, len(array), rate_hz=rate.hz, rate_from=rate.origin
            )
            if kind := hdf5_images.image_type(name, array):
                views[name] = self._view(usual, name, kind)
                stream = views[name].describe(replace(stream, type=kind, content=Content.CAMERA))
            elif array.ndim == 2 and array.dtype.kind == "f" and array.shape[1] <= MAX_JOINTS:
                stream = self._as_joints(stream, arrays)
            streams[name] = stream
        return streams, views

    def _as_joints(self, stream: Stream, arrays: Mapping[str, Any]) -> Stream:
        name, shape, is_aloha = stream.name, arrays[stream.name].shape, self.group == ALOHA
        if is_aloha and name in (_EFFORTS, _VELOCITIES):
            return stream
        names = hdf5_layouts.joint_names(name, shape[1])
        has_efforts = is_aloha and name == _POSITIONS and _EFFORTS in arrays
        efforts = names if has_efforts and arrays[_EFFORTS].shape == shape else ()
        return replace(stream, content=Content.JOINTS, joint_names=names, effort_names=efforts)

    def _view(self, usual: View, name: str, kind: str) -> View:
        # ALOHA hands its RGB images to OpenCV's encoder, which takes them for BGR.
        swapped = self.group == ALOHA and kind == hdf5_images.JPEG
        if swapped and self.overrides.swap_red_blue is None:
            self._warn(
                "red and blue are swapped back in the JPEG images, on the guess that ALOHA's "
                "recorder encoded them; " + settle_with("swap_red_blue: true") + ", or with false"
            )
        view = replace(usual, swap_red_blue=swapped).under(self.overrides, name)
        if view.origin.startswith(GUESS):
            self._warn(
                f"the file states no orientation, so {view.orientation.name} is {view.origin}; "
                + settle_with(f"orientation: {view.orientation.name}")
            )
        return view

    def _warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)


def hdf5_episodes(path: Path, overrides: Overrides) -> list[Hdf5Episode]:
    with _opened(path) as file:
        return [
            Hdf5Episode(path.stem if number is None else number, (path,), group, overrides)
            for number, group in hdf5_layouts.observation_groups(file).items()
        ]


def _h5py() -> ModuleType:
    return require("h5py", "reading HDF5 files")


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    h5py = _h5py()
    with located(path):
        try:
            with h5py.File(path, "r", locking=False) as file:
                yield file
        except PermissionError as error:
            raise StageGuardError("may not be read; check its permissions") from error
        except (OSError, KeyError, ValueError, RuntimeError) as error:
            raise StageGuardError(
                f"is damaged, or no HDF5 file ({error}); copy or download it again"
            ) from error


def _walk(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, child in group.items():
        if isinstance(child, _h5py().Dataset) and child.ndim:
            yield f"{prefix}{name}", child
        elif isinstance(child, _h5py().Group) and prefix.count("/") < _DEEPEST:
            yield from _walk(child, f"{prefix}{name}/")


def _check_filters(array: Any) -> None:
    """Without its plug-in, HDF5 fails as it does on a damaged file."""
    settings = array.id.get_create_plist()
    for number, *_ in map(settings.get_filter, range(settings.get_nfilters())):
        if not _h5py().h5z.filter_avail(number):
            raise StageGuardError(
                f"{array.name} is compressed by HDF5 filter {number}, which is not installed; "
                "set HDF5_PLUGIN_PATH to its plug-in's folder, or write the file with gzip"
            )


def _elements(array: Any) -> Iterator[Any]:
    """Read in blocks, since a compressed chunk spans many steps and is unpacked for each read."""
    _check_filters(array)
    step_bytes = max(1, array.nbytes // max(1, len(array)))
    steps = array.chunks[0] if array.chunks else 1
    steps = max(1, min(steps, _BLOCK_STEPS, _BLOCK_BYTES // step_bytes))
    return chain.from_iterable(array[at : at + steps] for at in range(0, len(array), steps))
