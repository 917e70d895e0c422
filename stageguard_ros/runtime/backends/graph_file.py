"""A bundle's graph with its weights read in, for rewriting."""

from pathlib import Path

import onnx
from onnx.external_data_helper import ExternalDataInfo


def load_graph(path: Path) -> onnx.ModelProto:
    """`onnx.load` refuses weights that are hard-linked, as backups and DVC leave them.

    A bundle's checksums vouch for its files, and nothing outside its folder is named.
    """
    model = onnx.load(path, load_external_data=False)
    for tensor in (each for each in model.graph.initializer if each.external_data):
        place = ExternalDataInfo(tensor)
        with path.with_name(place.location).open("rb") as weights:
            weights.seek(place.offset or 0)
            tensor.raw_data = weights.read(place.length)
        tensor.data_location = onnx.TensorProto.DEFAULT
        del tensor.external_data[:]
    return model
