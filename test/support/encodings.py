"""An RGB image as cameras send it. Each encoder gives (data, step, big-endian flag)."""

import io

import numpy as np
from PIL import Image

from support import bags


def _planes(rgb):
    red, green, blue = np.moveaxis(rgb.astype(float), -1, 0)
    y = 16 + 0.257 * red + 0.504 * green + 0.098 * blue
    u = 128 - 0.148 * red - 0.291 * green + 0.439 * blue
    v = 128 + 0.439 * red - 0.368 * green - 0.071 * blue
    return (plane.round().astype(np.uint8) for plane in (y, u, v))


def _packed(rgb, order):
    y, u, v = _planes(rgb)
    parts = {"Y": y[:, ::2], "y": y[:, 1::2], "U": u[:, ::2], "V": v[:, ::2]}
    return np.stack([parts[letter] for letter in order], axis=-1).reshape(len(rgb), -1)


def _planar(rgb, order):
    y, u, v = _planes(rgb)
    chroma = np.stack([{"U": u, "V": v}[letter][::2, ::2] for letter in order], axis=-1)
    return np.vstack([y, chroma.reshape(len(rgb) // 2, -1)])


def _bayer(rgb, pattern):
    mosaic = np.empty(rgb.shape[:2], np.uint8)
    for cell, colour in enumerate(pattern):
        row, column = divmod(cell, 2)
        mosaic[row::2, column::2] = rgb[row::2, column::2, "rgb".index(colour)]
    return mosaic


def _with_alpha(pixels):
    return np.dstack([pixels, np.full(pixels.shape[:2], 255, np.uint8)])


COLOUR = {
    "rgb8": lambda rgb: rgb,
    "bgr8": lambda rgb: rgb[..., ::-1],
    "8UC3": lambda rgb: rgb[..., ::-1],
    "rgba8": _with_alpha,
    "bgra8": lambda rgb: _with_alpha(rgb[..., ::-1]),
    "rgb16": lambda rgb: rgb.astype("<u2") << 8,
    "yuv422": lambda rgb: _packed(rgb, "UYVy"),
    "uyvy": lambda rgb: _packed(rgb, "UYVy"),
    "yuv422_yuy2": lambda rgb: _packed(rgb, "YUyV"),
    "yuyv": lambda rgb: _packed(rgb, "YUyV"),
    "nv21": lambda rgb: _planar(rgb, "VU"),
    "nv12": lambda rgb: _planar(rgb, "UV"),
    **{f"bayer_{p}8": lambda rgb, p=p: _bayer(rgb, p) for p in ("rggb", "bggr", "gbrg", "grbg")},
    "bayer_rggb16": lambda rgb: _bayer(rgb, "rggb").astype("<u2") << 8,
}
MONO = {
    "mono8": lambda rgb: rgb[..., 1],
    "mono16": lambda rgb: rgb[..., 1].astype("<u2") << 8,
}


def raw(rgb, encoding, padding=0, extra=0, step=None, big_endian=False):
    pixels = (COLOUR | MONO)[encoding](rgb)
    pixels = np.ascontiguousarray(pixels.byteswap() if big_endian else pixels)
    rows = np.pad(pixels.view(np.uint8).reshape(len(pixels), -1), ((0, 0), (0, padding)))
    step = rows.shape[1] if step is None else step
    data = rows.tobytes() + bytes(extra)
    return bags.image(encoding, rgb.shape[1], rgb.shape[0], step, data, int(big_endian))


def still(pixels, codec):
    stream = io.BytesIO()
    Image.fromarray(np.ascontiguousarray(pixels)).save(stream, codec)
    return stream.getvalue()
