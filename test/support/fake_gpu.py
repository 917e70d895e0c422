"""Stands in for a GPU: TensorRT and the CUDA runtime, executing the real graphs on the CPU.

Copies and launches wait in the stream until it is synchronized, so a missing wait shows.
"""

import ctypes
import enum
import sys
from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime

Status = enum.IntEnum("Status", ["cudaSuccess", "cudaErrorInvalidValue"], start=0)
TYPES = {"tensor(float)": np.float32, "tensor(uint8)": np.uint8}
STREAM = 7


class FakeGpu:
    def __init__(self, monkeypatch):
        self.name = b"Fake GPU"
        self.memory, self.queue, self.builds = {}, [], 0
        self.distort = lambda output: output
        self.refuse_next_engine = False
        self.trt = self._tensorrt()
        bindings = SimpleNamespace(runtime=self._runtime())
        monkeypatch.setitem(sys.modules, "tensorrt", self.trt)
        monkeypatch.setitem(sys.modules, "cuda", SimpleNamespace(bindings=bindings))
        monkeypatch.setitem(sys.modules, "cuda.bindings", bindings)

    def _runtime(self):
        def malloc(size):
            block = np.full(size, 255, np.uint8)
            self.memory[block.ctypes.data] = block
            return Status.cudaSuccess, block.ctypes.data

        def copy(target, source, size, kind, stream):
            block = self.memory.get(target if kind == "to device" else source)
            if block is None or block.size != size or stream != STREAM:
                return (Status.cudaErrorInvalidValue,)
            self.queue.append(lambda: ctypes.memmove(target, source, size))
            return (Status.cudaSuccess,)

        def synchronize(stream):
            while self.queue:
                self.queue.pop(0)()
            return (Status.cudaSuccess,)

        def free(address):
            del self.memory[address]
            return (Status.cudaSuccess,)

        return SimpleNamespace(
            cudaError_t=Status,
            cudaMemcpyKind=SimpleNamespace(
                cudaMemcpyHostToDevice="to device", cudaMemcpyDeviceToHost="to host"
            ),
            cudaGetDevice=lambda: (Status.cudaSuccess, 0),
            cudaGetDeviceProperties=lambda _: (
                Status.cudaSuccess,
                SimpleNamespace(name=self.name, major=8, minor=7),
            ),
            cudaStreamCreate=lambda: (Status.cudaSuccess, STREAM),
            cudaStreamDestroy=lambda _: (Status.cudaSuccess,),
            cudaStreamSynchronize=synchronize,
            cudaMalloc=malloc,
            cudaFree=free,
            cudaMemcpyAsync=copy,
        )

    def _tensorrt(self):
        def parser(network, logger):
            def parse(model):
                network.model = model
                return True

            return SimpleNamespace(
                parse=parse, parse_from_file=lambda path: parse(onnx.load(path).SerializeToString())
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
        self._gpu, self._addresses = gpu, {}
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
        return address in self._gpu.memory

    def execute_async_v3(self, stream):
        self._gpu.queue.append(self._execute)
        return stream == STREAM and self._addresses.keys() == self._tensors.keys()

    def _view(self, name):
        tensor = self._tensors[name]
        return (
            self._gpu.memory[self._addresses[name]].view(TYPES[tensor.type]).reshape(tensor.shape)
        )

    def _execute(self):
        names = [name for name in self._tensors if name not in self._inputs]
        outputs = self._session.run(names, {name: self._view(name) for name in self._inputs})
        for name, output in zip(names, outputs, strict=True):
            self._view(name)[...] = self._gpu.distort(output)
