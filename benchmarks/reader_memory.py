"""Read each format at a usual length and at ten times that, and compare the peaks of memory.

The last line of output is JSON.
"""

import argparse
import io
import json
import multiprocessing
import tempfile
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.memory import peak_mb
from stageguard_ros.core.robot import Robot
from stageguard_ros.core.samples import NS_PER_S, Pixels
from stageguard_ros.recordings.catalogue import find_episodes
from stageguard_ros.recordings.rig import Rig
from stageguard_ros.sensors.intake import COMPRESSED_IMAGE

# The writers import their libraries themselves, so that a reader's process holds only its own.
_RATE_HZ, _HEIGHT, _WIDTH = 10, 240, 320
_CAMERA = "observation.images.top"
_X264 = {"preset": "ultrafast", "tune": "zerolatency", "g": "10"}


@cache
def _picture(phase: int) -> Pixels:
    """Noise in small tiles, so that a JPEG is no smaller than a real scene's."""
    tiles = np.random.default_rng(0).integers(0, 256, (_HEIGHT // 4, _WIDTH // 4, 3), np.uint8)
    return np.roll(tiles.repeat(4, 0).repeat(4, 1), 4 * phase, 1)


def _pictures(count: int) -> Iterator[Pixels]:
    return (_picture(step % (_WIDTH // 4)) for step in range(count))


def _jpegs(count: int) -> Iterator[bytes]:
    """No two are the same, or parquet would store them once."""
    for step, pixels in enumerate(_pictures(count)):
        file = io.BytesIO()
        Image.fromarray(pixels).save(file, "JPEG", comment=str(step))
        yield file.getvalue()


def _hdf5(folder: Path, count: int, form: str) -> None:
    import h5py

    with h5py.File(folder / "episode.hdf5", "w") as file:
        file.attrs["fps"] = _RATE_HZ
        file["observations/qpos"] = np.zeros((count, 14))
        name = "observations/images/top"
        if form == "jpeg":
            file[name] = np.array([*_jpegs(count)]).view(np.uint8).reshape(count, -1)
        elif form == "gzip":  # As robomimic and Isaac Lab write it, in chunks of h5py's choice.
            frames = np.array([*_pictures(count)])
            file.create_dataset(name, data=frames, compression="gzip", compression_opts=1)
        else:
            shape = (_HEIGHT, _WIDTH, 3)
            images = file.create_dataset(name, (count, *shape), np.uint8, chunks=(1, *shape))
            for step, pixels in enumerate(_pictures(count)):
                images[step] = pixels


def _video(folder: Path, count: int, rate_hz: int = _RATE_HZ, degrees: int = 0) -> None:
    import av

    with av.open(str(folder / "top.mp4"), "w") as container:
        stream = container.add_stream("libx264", rate_hz, options=_X264)
        stream.height, stream.width = _HEIGHT, _WIDTH
        stream.set_display_rotation(degrees)
        for pixels in _pictures(count):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())


def _lerobot(
    folder: Path, count: int, rows_per_group: int | None = None, video_hz: int = 0
) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    columns: dict[str, Any] = {"episode_index": [0] * count, "observation.state": [[0.0]] * count}
    if video_hz:
        _video(folder, count, video_hz)
    else:
        columns[_CAMERA] = [{"bytes": jpeg, "path": None} for jpeg in _jpegs(count)]
    pq.write_table(pa.table(columns), folder / "rows.parquet", row_group_size=rows_per_group)
    features = {
        _CAMERA: {"dtype": "video" if video_hz else "image"},
        "observation.state": {"dtype": "float32", "shape": [1]},
    }
    paths = {"data_path": "rows.parquet", "video_path": "top.mp4"}
    info = {"codebase_version": "v2.1", "fps": _RATE_HZ, "features": features, **paths}
    (folder / "meta").mkdir()
    (folder / "meta/info.json").write_text(json.dumps(info))
    (folder / "meta/episodes.jsonl").write_text(json.dumps({"episode_index": 0, "length": count}))


def _h264(count: int) -> Iterator[bytes]:
    import av

    codec = av.CodecContext.create("libx264", "w")
    codec.height, codec.width, codec.pix_fmt = _HEIGHT, _WIDTH, "yuv420p"
    codec.time_base, codec.options = Fraction(1, _RATE_HZ), _X264
    for pixels in _pictures(count):
        yield from map(bytes, codec.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))


def _mcap(folder: Path, count: int, codec: str, cameras: tuple[str, ...], chunked: bool) -> None:
    from mcap.writer import Writer
    from rosbags.typesys import Stores, get_typestore

    store = get_typestore(Stores.ROS2_HUMBLE)
    types: Any = store.types
    with (folder / "run.mcap").open("wb") as file:
        writer = Writer(file, use_chunking=chunked)
        writer.start("ros2")
        text = store.generate_msgdef(COMPRESSED_IMAGE, ros_version=2)[0].encode()
        schema = writer.register_schema(COMPRESSED_IMAGE, "ros2msg", text)
        for camera in cameras:
            channel = writer.register_channel(f"/{camera}/image_raw/compressed", "cdr", schema)
            for step, data in enumerate(_h264(count) if codec == "h264" else _jpegs(count)):
                time_ns = NS_PER_S + step * NS_PER_S // _RATE_HZ
                stamp = types["builtin_interfaces/msg/Time"](*divmod(time_ns, NS_PER_S))
                header = types["std_msgs/msg/Header"](stamp, camera)
                message = types[COMPRESSED_IMAGE](header, codec, np.frombuffer(data, np.uint8))
                cdr = bytes(store.serialize_cdr(message, COMPRESSED_IMAGE))
                writer.add_message(channel, time_ns, cdr, time_ns)
        writer.finish()


WRITERS: dict[str, Callable[[Path, int], None]] = {
    "hdf5_raw": partial(_hdf5, form="raw"),
    "hdf5_gzip": partial(_hdf5, form="gzip"),
    "hdf5_jpeg": partial(_hdf5, form="jpeg"),
    "rotated_video": partial(_video, degrees=90),
    "lerobot_images": partial(_lerobot, rows_per_group=100),
    "lerobot_images_in_one_group": _lerobot,
    "lerobot_video_at_another_rate": partial(_lerobot, video_hz=30),
    "h264_topic": partial(_mcap, codec="h264", cameras=("top",), chunked=True),
    "unchunked_mcap": partial(_mcap, codec="jpeg", cameras=("top", "wrist"), chunked=False),
}


def read(folder: Path, count: int) -> int:
    """Decodes every frame, and gives this process's peak."""
    (entry,) = find_episodes([folder]).entries
    observations = Rig.of(entry, Robot()).observe(entry.episode, _RATE_HZ)
    seen = sum(bool([frame.load() for frame in each.frames]) for each in observations)
    if seen != count:
        raise RuntimeError(f"{seen} of {count} moments were read")
    return peak_mb()


def measure(name: str, count: int) -> int:
    with tempfile.TemporaryDirectory() as folder:
        WRITERS[name](Path(folder), count)
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            return pool.apply(read, (Path(folder), count))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=30, help="The usual length.")
    parser.add_argument("--only", nargs="+", choices=WRITERS, default=[*WRITERS])
    args, results = parser.parse_args(), {}
    for name in args.only:
        usual_mb, long_mb = (measure(name, times * args.seconds * _RATE_HZ) for times in (1, 10))
        ratio = round(long_mb / usual_mb, 2)
        results[name] = {"usual_mb": usual_mb, "tenfold_mb": long_mb, "ratio": ratio}
        print(f"{name:30} {usual_mb:5} MB {long_mb:5} MB {ratio:6.2f}", flush=True)
    print(json.dumps(results))


if __name__ == "__main__":
    main()
