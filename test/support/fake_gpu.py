"""Stands in for a GPU: a TensorRT that executes the real graphs on the CPU, over a fake CUDA."""

import math
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime

from stageguard_ros.runtime.backends.graph_file import load_graph
from support.fake_cuda import FakeCuda

TYPES = {"tensor(float)": np.float32, "tensor(uint8)": np.uint8}


class FakeGpu:
    """`distort` is given each output and the engine that made it."""

    def __init__(self, monkeypatch):
        self.builds = self.launches = 0
        self.distort = lambda output, engine: output
        self.refuse_next_engine = False
        self.trt, self.cuda = self._tensorrt(), FakeCuda()
        bindings = SimpleNamespace(runtime=self.cuda)
        monkeypatch.setitem(sys.modules, "tensorrt", self.trt)
        monkeypatch.setitem(sys.modules, "cuda", SimpleNamespace(bindings=bindings))
        monkeypatch.setitem(sys.modules, "cuda.bindings", bindings)

    def _tensorrt(self):
        def parser(network, logger):
            def parse(model):
                network.model = model
                return True

            return SimpleNamespace(
                parse=parse,
                parse_from_file=lambda path: parse(load_graph(Path(path)).SerializeToString()),
            )

        def build(network, config):
            assert network.flags == 1 << 1, "TensorRT 11 builds strongly typed networks only"
            self.builds += 1
            return memoryview(network.model)

        def deserialize(serialized):
            refuse, self.refuse_next_engine = self.refuse_next_engine, False
            return None if refuse else _Engine(self, serialized)

        return SimpleNamespace(
            __name__="tensorrt",
            __version__="10.3.0",
            Logger=type("Logger", (), {"ERROR": 1, "__init__": lambda self, level: None}),
            NetworkDefinitionCreationFlag=SimpleNamespace(STRONGLY_TYPED=1),
            TensorIOMode=SimpleNamespace(INPUT="input"),
            Builder=lambda logger: SimpleNamespace(
                create_network=lambda flags: SimpleNamespace(flags=flags),
                create_builder_config=object,
                build_serialized_network=build,
            ),
            OnnxParser=parser,
            Runtime=lambda logger: SimpleNamespace(deserialize_cuda_engine=deserialize),
            nptype=TYPES.__getitem__,
        )


class _Engine:
    def __init__(self, gpu, serialized):
        self._gpu, self._addresses, self._has_run = gpu, {}, False
        self.is_half, self.builds = b".fp16" in serialized, gpu.builds
        self._session = onnxruntime.InferenceSession(serialized, providers=["CPUExecutionProvider"])
        self._inputs = [tensor.name for tensor in self._session.get_inputs()]
        self._tensors = {
            t.name: t for t in self._session.get_outputs() + self._session.get_inputs()
        }
        self.num_io_tensors = len(self._tensors)

    def get_tensor_name(self, index):
        return list(self._tensors)[index]

    def get_tensor_shape(self, name):
        return self._tensors[name].shape

    def get_tensor_dtype(self, name):
        return self._tensors[name].type

    def get_tensor_mode(self, name):
        return "input" if name in self._inputs else "output"

    def create_execution_context(self):
        return self

    def set_tensor_address(self, name, address):
        self._addresses[name] = address
        return self._view(name) is not None

    def execute_async_v3(self, stream):
        assert self._has_run or self._gpu.cuda.capturing is None, "a first run cannot be captured"
        self._has_run = True
        self._gpu.launches += 1
        self._gpu.cuda.enqueue(stream, self._execute)
        return self._addresses.keys() == self._tensors.keys()

    def _view(self, name):
        shape, kind = self._tensors[name].shape, np.dtype(TYPES[self._tensors[name].type])
        block = self._gpu.cuda.view(self._addresses[name], math.prod(shape) * kind.itemsize)
        return block.view(kind).reshape(shape)

    def _execute(self):
        names = [name for name in self._tensors if name not in self._inputs]
        outputs = self._session.run(names, {name: self._view(name) for name in self._inputs})
        for name, output in zip(names, outputs, strict=True):
            self._view(name)[...] = self._gpu.distort(output, self)
