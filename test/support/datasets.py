"""Writes data sets in the layouts of the tools that make them."""

import io
import json
import struct
from fractions import Fraction

import av
import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

FPS = 10
CAMERA = "observation.images.top"


def write_video(path, frames, fps=FPS, times_ms=None, pixel_aspect=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", fps, options={"crf": "12", "g": "4"})
        stream.height, stream.width = frames[0].shape[:2]
        stream.codec_context.sample_aspect_ratio = Fraction(pixel_aspect)
        if times_ms:
            stream.codec_context.time_base = Fraction(1, 1000)
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            frame.pts = times_ms[index] if times_ms else None
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def set_display_matrix(path, a, b, c, d):
    """In an MP4's track header, as a phone does. A player shows (x, y) at (ax + cy, bx + dy)."""
    data = bytearray(path.read_bytes())
    cells = (a << 16, b << 16, 0, c << 16, d << 16, 0, 0, 0, 1 << 30)
    struct.pack_into(">9i", data, data.rindex(b"tkhd") + 44, *cells)
    path.write_bytes(data)
    return path


def encode(pixels, kind="JPEG"):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, quality=95)
    return file.getvalue()


def numbered_frames(episode, length):
    """A red block that moves, on a background whose brightness tells the frame and the episode."""
    frames = np.zeros((length, 64, 64, 3), np.uint8)
    for index, pixels in enumerate(frames):
        pixels[:32], pixels[32:] = 5 * index, 40 * episode
        pixels[24:40, index : index + 16] = (255, 0, 0)
    return frames


def read_numbers(pixels):
    return round(pixels[60, 60].mean() / 40), round(pixels[4, 60].mean() / 5)


def table(episode, length, first_index=0):
    return pa.table(
        {
            "observation.state": [[0.1 * index, float(episode)] for index in range(length)],
            "action": [[9.0, 9.0]] * length,
            # A recorder's wall clock, which drifts from the frames.
            "timestamp": [1.05 * index / FPS for index in range(length)],
            "frame_index": list(range(length)),
            "episode_index": [episode] * length,
            "index": list(range(first_index, first_index + length)),
        }
    )


def write_info(root, **more):
    features = {
        "observation.state": {"dtype": "float32", "shape": [2], "names": [["slide", "turn"]]},
        "action": {"dtype": "float32", "shape": [2], "names": ["slide", "turn"]},
        CAMERA: {"dtype": "video", "shape": [64, 64, 3]},
        "timestamp": {"dtype": "float32", "shape": [1], "names": None},
    }
    (root / "meta").mkdir(parents=True, exist_ok=True)
    info = {"fps": FPS, "chunks_size": 1000, "features": features, **more}
    (root / "meta" / "info.json").write_text(json.dumps(info))


def write_table(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(content, path)


def write_lerobot_2(root, lengths, waits=None):
    """An episode first stands still for its number of frames in `waits`."""
    write_info(
        root,
        codebase_version="v2.1",
        data_path="data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet",
        video_path="videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4",
    )
    rows = []
    for episode, length in enumerate(lengths):
        name = f"episode_{episode:06d}"
        shown = (np.arange(length) - (waits[episode] if waits else 0)).clip(0)
        content = table(episode, length, sum(lengths[:episode]))
        content = content.set_column(0, "observation.state", content[0].take(shown))
        write_table(root / f"data/chunk-000/{name}.parquet", content)
        write_video(
            root / f"videos/chunk-000/{CAMERA}/{name}.mp4",
            numbered_frames(episode, shown[-1] + 1)[shown],
        )
        rows.append(json.dumps({"episode_index": episode, "tasks": ["slide"], "length": length}))
    (root / "meta" / "episodes.jsonl").write_text("\n".join(rows))
    return root


def write_lerobot_3(root, lengths):
    """All episodes share one table and one video."""
    write_info(
        root,
        codebase_version="v3.0",
        data_path="data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet",
        video_path="videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4",
    )
    episodes = [(number, length, sum(lengths[:number])) for number, length in enumerate(lengths)]
    write_table(
        root / "data/chunk-000/file-000.parquet", pa.concat_tables(table(*e) for e in episodes)
    )
    frames = np.concatenate([numbered_frames(number, length) for number, length, _ in episodes])
    write_video(root / f"videos/{CAMERA}/chunk-000/file-000.mp4", frames)
    rows = [
        {
            "episode_index": number,
            "tasks": ["slide"],
            "length": length,
            "data/chunk_index": 0,
            "data/file_index": 0,
            "dataset_from_index": first,
            "dataset_to_index": first + length,
            f"videos/{CAMERA}/chunk_index": 0,
            f"videos/{CAMERA}/file_index": 0,
            f"videos/{CAMERA}/from_timestamp": first / FPS,
            f"videos/{CAMERA}/to_timestamp": (first + length) / FPS,
            "stats/action/min": [9.0, 9.0],
        }
        for number, length, first in episodes
    ]
    write_table(root / "meta/episodes/chunk-000/file-000.parquet", pa.Table.from_pylist(rows))
    return root


def write_libero(path, front, wrist, joints, convention="opengl", demos=(0,)):
    rows = slice(None, None, -1 if convention == "opengl" else 1)
    with h5py.File(path, "w") as file:
        data = file.create_group("data")
        data.attrs["macros_image_convention"] = convention
        data.attrs["env_args"] = json.dumps({"env_kwargs": {"control_freq": 20}})
        for number in demos:
            data[f"demo_{number}/actions"] = np.zeros((len(joints), 7))
            seen = data.create_group(f"demo_{number}/obs")
            seen["agentview_rgb"], seen["eye_in_hand_rgb"] = front[:, rows], wrist[:, rows]
            seen["joint_states"], seen["gripper_states"] = joints[:, :7], joints[:, 7:] * [1, -1]
            seen["ee_states"] = np.zeros((len(joints), 6))
    return path


def edit_info(root, edit):
    info = json.loads((root / "meta" / "info.json").read_text())
    edit(info)
    (root / "meta" / "info.json").write_text(json.dumps(info))
    return root


def write_demos(path, arrays, env_args=None, **options):
    """The layout of robomimic and Isaac Lab."""
    with h5py.File(path, "w") as file:
        for name, array in arrays.items():
            file.create_dataset(f"data/demo_0/obs/{name}", data=array, **options)
        if env_args is not None:
            file["data"].attrs["env_args"] = json.dumps(env_args)
    return path


def write_aloha(path, frames, form="raw"):
    """Mobile ALOHA's recorder gives RGB to OpenCV, so its JPEGs have red and blue swapped."""
    with h5py.File(path, "w") as file:
        file.attrs["sim"], file.attrs["compress"] = False, form != "raw"
        jpegs = [encode(pixels[..., ::-1]) for pixels in frames] if form != "raw" else []
        if form == "padded":
            file["compress_len"] = np.array([[*map(len, jpegs)]], np.float32)
            frames = np.array(jpegs).view(np.uint8).reshape(len(jpegs), -1)
        elif form == "strings":
            frames = np.array(jpegs)
        elif form == "ragged":
            frames = np.empty(len(jpegs), h5py.vlen_dtype(np.uint8))
            frames[:] = [np.frombuffer(jpeg, np.uint8) for jpeg in jpegs]
        file["observations/images/cam_high"] = frames
        steps = np.arange(len(frames), dtype=np.float32)[:, None].repeat(14, 1)
        for scale, name in enumerate(("qpos", "qvel", "effort"), start=1):
            file[f"observations/{name}"] = scale * steps
        file["action"] = steps + 1
    return path
