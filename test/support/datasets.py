"""Writes data sets in the layouts of the tools that make them."""

import json

import av
import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

FPS = 10
CAMERA = "observation.images.top"


def write_video(path, frames, fps=FPS):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", fps, options={"crf": "12", "g": "4"})
        stream.height, stream.width = frames[0].shape[:2]
        for pixels in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())
    return path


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
