"""Makes LIBERO's scenes quick to render without a GPU."""

from typing import Any

import mujoco
import numpy as np

_VISUAL_GROUP = 1
_FINE_M, _COARSE_M = 0.004, 0.012


def simplify_rendering(sim: Any, side: int) -> None:
    """Turn off multisampling and reflections, and thin the meshes. Collisions are not affected."""
    model, context = sim.model._model, sim._render_context_offscreen
    drawn = (model.geom_type == mujoco.mjtGeom.mjGEOM_MESH) & (model.geom_group == _VISUAL_GROUP)
    for mesh, geom in {model.geom_dataid[g]: g for g in np.flatnonzero(drawn)}.items():
        body = sim.model.body_id2name(model.geom_bodyid[geom])
        is_far = body.startswith(("world", "robot", "mount"))
        _thin(model, mesh, _COARSE_M if is_far else _FINE_M)
    model.vis.quality.offsamples = 0
    model.vis.global_.offwidth = model.vis.global_.offheight = side
    context.scn.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = 0
    context.con.free()
    context._set_mujoco_context_and_buffers()


def _thin(model: Any, mesh: int, cell_m: float) -> None:
    """Merge the vertices within each cell of a grid, and drop the faces that collapse."""
    vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
    _, first, cell = np.unique(
        np.floor(vertices / cell_m), axis=0, return_index=True, return_inverse=True
    )
    span = slice(model.mesh_faceadr[mesh], model.mesh_faceadr[mesh] + model.mesh_facenum[mesh])
    model.mesh_face[span] = faces = first[cell][model.mesh_face[span]]
    kept = (faces != np.roll(faces, 1, axis=1)).all(axis=1)
    if kept.any():
        for table in (model.mesh_face, model.mesh_facenormal, model.mesh_facetexcoord):
            table[span][: kept.sum()] = table[span][kept]
        model.mesh_facenum[mesh] = kept.sum()
