"""A teacher behind an OpenAI-compatible endpoint, such as vLLM's."""

from collections.abc import Sequence

from stageguard_ros.training.distillation.chat import messages, response_format
from stageguard_ros.training.distillation.questions import Exchange, Question
from stageguard_ros.training.distillation.settings import TeacherSettings
from stageguard_ros.vlm.endpoint import Endpoint


class EndpointTeacher:
    is_model = True

    def __init__(self, url: str, settings: TeacherSettings) -> None:
        self._endpoint = Endpoint(url, settings.teacher_model, "--teacher-model", settings)
        self.name = self._endpoint.model

    def reply(self, question: Question, earlier: Sequence[Exchange]) -> str:
        return self._endpoint.complete(messages(question, earlier), response_format(question))
