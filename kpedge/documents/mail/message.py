"""One mail, whatever format it was saved in."""

import datetime
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Attachment:
    """`is_inline` says that it is shown within the text, as a logo is."""

    name: str
    content: "bytes | Message"
    is_inline: bool = False


@dataclass(frozen=True)
class Body:
    """`kind` is "text", "html" or "rtf". The text of RTF is its bytes, as Latin-1."""

    kind: str
    text: str


@dataclass(frozen=True)
class Message:
    """`people` has From, To, Cc and Bcc. `bodies` follow each other, each in its forms, the best first."""

    subject: str
    people: dict[str, str]
    sent: datetime.datetime | None
    bodies: list[list[Body]] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    is_encrypted: bool = False
