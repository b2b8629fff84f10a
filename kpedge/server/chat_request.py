"""The body of a chat completion, as the arguments of `Workspace.ask`. Fields that are not named here are ignored."""

import itertools
from typing import Any, Literal

from pydantic import BaseModel, Field, field_validator

from kpedge.server.bodies import wrong
from kpedge.server.failures import Refusal

MODEL = "kpedge"

# Chat templates want the user to begin, and many apps begin with the assistant's greeting.
_GREETING = "Hello"


class _Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant"]
    content: str

    @field_validator("content", mode="before")
    @classmethod
    def _joined(cls, content: object) -> object:
        if not isinstance(content, list):
            return "" if content is None else content
        texts = []
        for part in content:
            match part:
                case {"type": "text", "text": str(text)} | {"type": "refusal", "refusal": str(text)}:
                    texts.append(text)
                case _:
                    raise ValueError("kpedge takes only parts of the type text. Upload a file to a pack")
        return "\n".join(texts)


class _Schema(BaseModel):
    shape: dict[str, Any] = Field({"type": "object"}, alias="schema")


class _Format(BaseModel):
    type: Literal["text", "json_object", "json_schema"] = "text"
    json_schema: _Schema | None = None


class _StreamOptions(BaseModel):
    include_usage: bool = False


class ChatRequest(BaseModel):
    model: str = MODEL
    messages: list[_Message] = Field(min_length=1)
    stream: bool = False
    stream_options: _StreamOptions = _StreamOptions()
    max_tokens: int | None = Field(None, ge=1)
    max_completion_tokens: int | None = Field(None, ge=1)
    temperature: float = Field(0.0, ge=0, le=2)
    seed: int | None = None
    stop: str | list[str] = []
    response_format: _Format = _Format()
    reasoning_effort: str | None = None
    packs: list[str] | None = None
    styles: dict[str, float] = {}
    careful: bool = False
    # To ignore any other value of these would give a reply that the caller cannot use.
    n: Literal[1] = 1
    logprobs: Literal[False] = False
    tool_choice: Literal["none", "auto"] = "none"

    def arguments(self) -> dict[str, Any]:
        instructions = [each.content for each in self.messages if each.role in ("system", "developer")]
        *earlier, question = self._turns()
        return {
            "question": question,
            "history": list(zip(earlier[::2], earlier[1::2], strict=True)),
            "system": "\n\n".join(filter(None, instructions)) or None,
            "packs": self._packs(),
            "styles": self.styles,
            "careful": self.careful,
            "max_tokens": self.max_completion_tokens or self.max_tokens,
            "temperature": self.temperature,
            "seed": self.seed,
            "stop": self.stop,
            "schema": self.shape,
            "think": None if self.reasoning_effort is None else self.reasoning_effort != "none",
        }

    @property
    def shape(self) -> dict[str, Any] | None:
        match self.response_format:
            case _Format(type="json_object"):
                return {"type": "object"}
            case _Format(type="json_schema", json_schema=_Schema(shape=shape)):
                return shape
            case _Format(type="json_schema"):
                raise wrong("response_format.json_schema", "It is missing")
        return None

    def _turns(self) -> list[str]:
        """The user's and the assistant's, in turn."""
        said = [each for each in self.messages if each.role in ("user", "assistant")]
        if not said or said[-1].role != "user":
            raise wrong("messages", "The last one must be the user's")
        runs = itertools.groupby(said, lambda message: message.role)
        turns = ["\n\n".join(message.content for message in run) for _, run in runs]
        return turns if said[0].role == "user" else [_GREETING, *turns]

    def _packs(self) -> list[str] | None:
        if (pack := pack_of(self.model)) is None:
            return self.packs
        if self.packs not in (None, [pack]):
            raise wrong("packs", f"The model names a pack already. Use the model {MODEL} with this field")
        return [pack]


def pack_of(model: str) -> str | None:
    """None stands for all."""
    name, _, pack = model.partition(":")
    if model != MODEL and not (name == MODEL and pack):
        raise no_model(model)
    return pack or None


def no_model(model: str) -> Refusal:
    message = f"There is no model {model[:300]!r}. Use {MODEL} for all packs, or {MODEL}:NAME for one; see /v1/models."
    return Refusal(404, "model_not_found", message, "model")
