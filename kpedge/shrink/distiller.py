"""What both trained methods do: check that torch runs the same model, get the teacher's logits, and train."""

import functools
import time
from collections.abc import Callable, Sequence

import numpy as np

from kpedge.engine import batch, relinking
from kpedge.engine.batch import Start
from kpedge.errors import KpedgeError, Remedy, StateError
from kpedge.runtime.chat_model import ChatModel
from kpedge.runtime.prompt import Exchange
from kpedge.shrink import study
from kpedge.shrink.study import SelfStudy
from kpedge.shrink.training import device, distillation
from kpedge.shrink.training.distillation import Batch, Expected, Learner, Teacher, TrainingRun
from kpedge.shrink.training.network import Lesson, Network
from kpedge.store.checkpoints import Checkpoint

# The mean KL between the two. It is never 0, since llama.cpp also rounds the activations.
_DISAGREEMENT = 0.05
_TRIAL = (
    "The ferry to Lindow Island leaves at 7:15 and at 16:40, and takes 55 minutes. A ticket costs 12 euros.",
    "When does the ferry leave, and what does it cost?",
    "It leaves at 7:15 and at 16:40, and a ticket costs 12 euros.",
)
_CHECKPOINT_SECONDS = 60.0
_LOSS_MEMORY = 0.9


class Distiller:
    """The model in torch. Its work runs on llama.cpp's thread, so that the two share their pool of threads."""

    def __init__(self, llm: ChatModel) -> None:
        self._llm, self.run = llm, llm.model.lend
        where, rope = device.best(), relinking.rope_of(llm.context)
        threads = llm.context.tuning.reading_threads or llm.context.tuning.threads
        self.network = self.run(lambda: Network.load(llm.model, rope, where, device.prepare(where, threads)))
        self._require_agreement()

    def seconds_a_token(self) -> float:
        """Of a step of training, without an adapter's share."""
        return float(self.run(lambda: distillation.seconds_a_token(self.network)))

    def batches(
        self,
        number: int,
        self_study: SelfStudy,
        turns: Sequence[Exchange],
        kept: Checkpoint,
        advance: Callable[[float], None],
        *,
        without_text: bool = False,
    ) -> list[Batch]:
        """About the bank with that number. `advance` is told each share of the work."""
        teacher, lead = self.run(lambda: Teacher(self.network, self_study.state)), len(study.lead(self._llm.prompts))
        found, known = list[Batch](), dict(kept.load() or {})
        answers = [self_study.encode(turn.answer) for turn in turns]
        theirs = [
            Lesson([*self_study.tail(turn.question), *its], len(its) + 1)
            for turn, its in zip(turns, answers, strict=True)
        ]
        own = theirs
        if without_text:
            asked = (self._llm.prompts.encode(None, turn.question)[lead:] for turn in turns)
            own = [Lesson([*tokens, *its], len(its) + 1) for tokens, its in zip(asked, answers, strict=True)]
        for at, group in enumerate(groups := distillation.grouped(own)):
            names = f"{at}.tokens", f"{at}.logs"
            if names[0] not in known:
                lessons = [theirs[each] for each in group]
                known |= zip(names, self.run(functools.partial(teacher.expected, lessons)), strict=True)
            found.append(Batch(number, [own[each] for each in group], Expected(*(known[name] for name in names))))
            advance(1 / len(groups))
        kept.save(known)
        return found

    def train(
        self,
        learner: Learner,
        batches: Sequence[Batch],
        epochs: int,
        kept: Checkpoint,
        tell: Callable[[float, float], None],
    ) -> None:
        """`tell` gets each share of the work, and the loss. However the run ends, it is saved."""
        training, saved, total, weight = TrainingRun(learner, batches, epochs), time.monotonic(), 0.0, 0.0
        if arrays := kept.load():
            self.run(functools.partial(training.resume, arrays))
        del arrays  # It is three times as large as what is learned.
        share, stored = training.done / training.steps, training.done
        try:
            while training.done < training.steps:
                total, weight = _LOSS_MEMORY * total + self.run(training.step), _LOSS_MEMORY * weight + 1
                tell(share + 1 / training.steps, total / weight)
                share = 0
                if time.monotonic() - saved > _CHECKPOINT_SECONDS:
                    kept.save(self.run(training.arrays))
                    saved, stored = time.monotonic(), training.done
        except FloatingPointError as error:
            raise StateError("its training has run into a number that is not finite") from error
        finally:
            if training.done > stored:
                kept.save(self.run(training.arrays))

    def _require_agreement(self) -> None:
        llm, (text, question, answer) = self._llm, _TRIAL
        llm.context.begin(len(prefix := llm.prompts.prefix(text)))
        llm.context.read(prefix, outputs=0)
        self_study = SelfStudy(llm, text, llm.context.save())
        tail, tokens = self_study.tail(question), self_study.encode(answer)
        theirs = np.array([logs for _, logs in batch.predict(llm.context, [Start(self_study.state, tail)], [tokens])])
        lesson = Lesson([*tail, *tokens[:-1]], len(tokens))
        own = self.run(lambda: Teacher(self.network, self_study.state).logs([lesson]).cpu().numpy())
        disagreement = float((np.exp(theirs) * (theirs - own)).sum(1).mean())
        if not disagreement < _DISAGREEMENT:
            raise KpedgeError(
                f"torch and llama.cpp disagree about {llm.model.path.name} (KL {disagreement:.2f}), so "
                "training would not carry over. Another file of this model may do.",
                Remedy.COMPACT,
            )
