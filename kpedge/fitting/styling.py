"""What a workspace does with styles. A style is fitted to a model when it is first needed there."""

import dataclasses
import functools
import os
import weakref
from collections.abc import Callable, Mapping, Sequence

from kpedge.chat.job import Job
from kpedge.chat.question import Question
from kpedge.chat.runtime import Runtime
from kpedge.chat.steering import Steering
from kpedge.errors import Cancelled, KpedgeError, StorageError
from kpedge.fitting import blending
from kpedge.fitting.calibration import calibrate
from kpedge.library import pairs
from kpedge.library.intake import PathLike
from kpedge.library.styles import Fit, Style, Styles, valid_name
from kpedge.results import StyleInfo

_FEW_PAIRS = 4

# Fits that a full or read-only home did not take, by the digest of their pairs.
_unsaved: weakref.WeakKeyDictionary[Runtime, dict[str, Fit]] = weakref.WeakKeyDictionary()


def _choose(job: Job, strengths: Mapping[str, float] | None) -> list[tuple[Style, float]]:
    """Checks the names and strengths, and loads no model."""
    store = Styles(job.home)
    chosen = [(store.load(name), strength) for name, strength in blending.valid_strengths(strengths).items()]
    if len({style.name for style, _ in chosen}) < len(chosen):
        raise KpedgeError("A style is named twice. Give each one once, with its strength.")
    # In one order, since a sum rounds by the order of its terms.
    return sorted(((style, strength) for style, strength in chosen if strength), key=lambda each: each[0].name)


def styled(job: Job, question: Question, strengths: Mapping[str, float] | None) -> Question:
    """Fitting takes a while, so it waits until the question has a prompt: a wrong path or pack fails first."""
    chosen = _choose(job, strengths)
    return dataclasses.replace(question, steering=functools.partial(_steering, job, chosen)) if chosen else question


def for_chat(job: Job, strengths: Mapping[str, float] | None, saved: Mapping[str, float]) -> dict[str, float]:
    """The given styles, checked; or else those of the saved chat that still exist."""
    if strengths is not None:
        _choose(job, strengths)
        return dict(strengths)
    kept = {name: strength for name, strength in saved.items() if Styles(job.home).exists(name)}
    for name in saved.keys() - kept.keys():
        job.reporter.notice(f"The style {name} has been removed, so this chat goes on without it.")
    return kept


def for_export(job: Job, names: Sequence[str]) -> Callable[[], dict[str, Fit]]:
    """Those that are named, and the built-in ones that are fitted already. The user's own stay private otherwise."""
    store = Styles(job.home)
    named = [store.load(name) for name in ([names] if isinstance(names, str) else names)]

    def fits() -> dict[str, Fit]:
        model = job.runtime.origin.model
        ready = [style for style in store.listing()[0] if style.built_in and store.fit(style, model)]
        return {style.name: _fit(job, style) for style in (*named, *ready)}

    return fits


def listing(job: Job) -> list[StyleInfo]:
    store, origin = Styles(job.home), job.loader.origin_if_on_disk()
    found, errors = store.listing()
    for error in errors:
        job.reporter.notice(str(error))
    return [_describe(style, store.fit(style, origin.model) if origin else None) for style in found]


def make(job: Job, name: str, file: PathLike) -> StyleInfo:
    """A style of that name is replaced only once the new one has been fitted."""
    if not isinstance(file, str | os.PathLike):
        raise KpedgeError("pairs is the path of a file. Write the pairs to one, as JSON Lines or CSV.")
    store, style = Styles(job.home), Style(valid_name(name), pairs.read(file, job.reporter))
    if len(style.pairs) < _FEW_PAIRS:
        job.reporter.notice("With so few pairs, the style may take on their subject too. A dozen is a good number.")
    store.require_writable()
    model = job.runtime.origin.model
    fit = store.fit(style, model) or calibrate(job.runtime, style, job.reporter)
    replaced = store.exists(name)
    store.save(style)
    store.save_fit(style, model, fit)
    if replaced:
        job.reporter.notice(f"This takes the place of the earlier style {style.name}.")
    return _describe(style, fit)


def refit(job: Job, name: str) -> StyleInfo:
    store = Styles(job.home)
    style = store.load(name)
    store.require_writable()
    fit = calibrate(job.runtime, style, job.reporter)
    store.save_fit(style, job.runtime.origin.model, fit)
    return _describe(style, fit)


def _steering(job: Job, chosen: list[tuple[Style, float]]) -> Steering:
    fits = [(_fit(job, style), strength) for style, strength in chosen]
    if past := [style.name for style, strength in chosen if abs(strength) > 1]:
        job.reporter.notice(
            f"Warning: the strength of {' and '.join(past)} is past the safe range of -1 to 1. The answer may repeat "
            "itself or get facts wrong."
        )
    if (share := blending.share(fits)) < 1:
        used = ", ".join(f"{style.name}={share * strength:.2g}" for style, strength in chosen)
        job.reporter.notice(f"The styles share one budget, so their parts of it are {used}.")
    return blending.blend(fits)


def _fit(job: Job, style: Style) -> Fit:
    store, runtime = Styles(job.home), job.runtime
    if fit := store.fit(style, runtime.origin.model) or _unsaved.get(runtime, {}).get(style.digest):
        return fit
    if job.drafting:
        raise Cancelled("Fitting is left to the question.")
    with job.clock.measuring("load"):
        fit = calibrate(runtime, style, job.reporter)
    try:
        store.save_fit(style, runtime.origin.model, fit)
    except StorageError as error:
        _unsaved.setdefault(runtime, {})[style.digest] = fit
        job.reporter.notice(
            f"The fit of {style.name} was not saved, so it lasts only while the model is loaded. {error}"
        )
    return fit


def _describe(style: Style, fit: Fit | None) -> StyleInfo:
    fitted = (fit.layers, fit.alpha, fit.negative_alpha) if fit else (None, None, None)
    return StyleInfo(style.name, style.built_in, len(style.pairs), fit is not None, *fitted)
