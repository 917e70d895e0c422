"""LIBERO in a closed loop. Any use of it starts here, so its renderer is checked here."""

import ctypes.util
import os
import sys

if os.environ.get("MUJOCO_GL") == "osmesa":
    try:
        ctypes.CDLL(ctypes.util.find_library("OSMesa") or "libOSMesa.so.8")
    except OSError as error:  # MuJoCo would fail later, on an attribute of PyOpenGL's.
        sys.exit(
            f"error: the simulator cannot render ({error}); "
            "run `apt-get install libosmesa6`, or on a GPU set MUJOCO_GL=egl"
        )
