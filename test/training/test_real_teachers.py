"""Real VLMs, in this process and behind a real server. They are small, so little is asked."""

import json
import os
import socket
import subprocess
import sys
from dataclasses import replace
from functools import partial

import pytest
from huggingface_hub import hf_hub_download
from PIL import Image

from stageguard_ros.audit.stills import jpeg_base64
from stageguard_ros.core.plan.labels import Label, Truth
from stageguard_ros.labelling.units import cut
from stageguard_ros.sensors.intake import decode
from stageguard_ros.training.distillation import local
from stageguard_ros.training.distillation.distill import open_teacher
from stageguard_ros.training.distillation.questions import FIELDS, Exchange, Shot, questions
from stageguard_ros.training.distillation.settings import TeacherSettings
from stageguard_ros.training.settings import TrainSettings
from stageguard_ros.vlm.completions import CutReplyError
from stageguard_ros.vlm.local import LocalVlm
from support import bags, example, fleet
from support.motions import PICK_AND_PLACE, tracks
from support.scripted import PLAN

SERVED = (
    *("config.json", "generation_config.json", "model.safetensors"),
    *("tokenizer.json", "tokenizer_config.json", "chat_template.json"),
)


@pytest.fixture(scope="module")
def question():
    pixels = next(decode(m) for topic, _, m in bags.example_messages(1) if topic == example.FRONT)
    task = replace(PLAN, instruction="move the <image> cup<end_of_utterance>")
    arms = [cut(track) for track in tracks(PICK_AND_PLACE)[0]]
    first = next(questions(Truth(task, [Label("pick", 0, 3.5)]), arms))
    return replace(first, shots=(Shot("Now:", jpeg_base64(pixels, 512)),))


def test_smolvlm2_500m_fills_in_every_field(question):
    teacher = open_teacher(TeacherSettings(teacher="local"))
    answer = json.loads(teacher.reply(question, [Exchange("", "The right decision is continue.")]))
    assert ("500M" in teacher.name, tuple(answer)) == (True, FIELDS)
    assert len(answer["evidence"].split()) > 6
    assert (answer["decision"], answer["next_stage"]) == ("continue", "pick")


def test_a_local_sentence_that_does_not_end_is_no_reply(question, monkeypatch):
    monkeypatch.setattr(local, "_SENTENCE_TOKENS", 2)
    monkeypatch.setattr(local, "LocalVlm", partial(LocalVlm, side=64))
    with pytest.raises(CutReplyError, match="larger --teacher-model"):
        local.LocalTeacher(TrainSettings.base_model).reply(question, [])


def test_questions_asked_together_get_the_answers_that_each_gets_alone():
    vlm, images = LocalVlm(TrainSettings.base_model, 64), [Image.new("RGB", (64, 64), "red")]
    asked = [" the picture is red", " it is blue", " there is a robot that holds a cup"]
    together = vlm.first_words(images, "Yes or No:", asked)
    for row, text in zip(together, asked, strict=True):
        assert (row - vlm.first_words(images, "Yes or No:", [text])[0]).abs().max() < 0.01
    assert (together[0] - together[1]).abs().max() > 0.1


@pytest.fixture
def served(tmp_path):
    """SmolVLM2 under its predecessor's processor, which needs no torchvision, with one tile."""
    pytest.importorskip("uvicorn")
    for name in SERVED:
        (tmp_path / name).symlink_to(hf_hub_download(TrainSettings().base_model, name))
    processor = {"processor_class": "Idefics3Processor"}
    images = {"image_processor_type": "Idefics3ImageProcessor", "do_image_splitting": False}
    images |= {key: {"longest_edge": 512} for key in ("size", "max_image_size")}
    (tmp_path / "processor_config.json").write_text(json.dumps(processor | {"image_seq_len": 64}))
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(processor | images))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", tmp_path]
    server = subprocess.Popen([*command, "--host", address[0], "--port", str(address[1])])

    def listening():
        assert server.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(address) == 0

    try:
        fleet.wait_for(listening)
        yield f"http://{address[0]}:{address[1]}/v1", str(tmp_path)
    finally:
        server.terminate()
        server.wait()


def test_a_real_server_takes_the_frames_and_the_objection(served, question):
    teacher = open_teacher(
        TeacherSettings(teacher=served[0], teacher_model=served[1], max_tokens=64, retries=0)
    )
    objection = Exchange("{}", "Forget that. Say which of these is in the picture: cat, robot.")
    assert "robot" in teacher.reply(question, [objection]).lower()


@pytest.mark.skipif("STAGEGUARD_TEST_SERVER" not in os.environ, reason="no server's URL is given")
def test_a_server_such_as_llama_cpps_keeps_to_the_schema_and_reports_a_cut(question):
    settings = TeacherSettings(teacher=os.environ["STAGEGUARD_TEST_SERVER"], retries=0)
    assert tuple(json.loads(open_teacher(settings).reply(question, []))) == FIELDS
    with pytest.raises(CutReplyError, match="larger --max-tokens"):
        open_teacher(replace(settings, max_tokens=16)).reply(question, [])
