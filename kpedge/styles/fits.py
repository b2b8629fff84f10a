"""What a workspace does with styles. A style is fitted to a model when it is first needed there."""

import functools
import os
import weakref
from collections.abc import Callable, Mapping, Sequence

from kpedge.errors import Cancelled, KpedgeError, StorageError
from kpedge.ingest.intake import PathLike
from kpedge.results import StyleInfo
from kpedge.runtime.chat_model import ChatModel
from kpedge.runtime.runtime import Runtime
from kpedge.runtime.steering import Steering
from kpedge.store import pairs
from kpedge.store.home import Home
from kpedge.store.styles import Fit, Style, Styles, valid_name
from kpedge.styles import blend
from kpedge.styles.calibration import calibrate

_FEW_PAIRS = 4

# Fits that a full or read-only home did not take, by the digest of their pairs.
_unsaved: weakref.WeakKeyDictionary[ChatModel, dict[str, Fit]] = weakref.WeakKeyDictionary()


def _choose(home: Home, strengths: Mapping[str, float] | None) -> list[tuple[Style, float]]:
    """Checks the names and strengths, and loads no model."""
    store = Styles(home.path)
    chosen = [(store.load(name), strength) for name, strength in blend.valid_strengths(strengths).items()]
    if len({style.name for style, _ in chosen}) < len(chosen):
        raise KpedgeError("A style is named twice. Give each one once, with its strength.")
    # In one order, since a sum rounds by the order of its terms.
    return sorted(((style, strength) for style, strength in chosen if strength), key=lambda each: each[0].name)


def steering(
    home: Home, runtime: Runtime, strengths: Mapping[str, float] | None, *, may_fit: bool = True
) -> Callable[[], Steering]:
    """Fitting takes a while, so it waits until the question has a prompt: a wrong path or pack fails first."""
    chosen = _choose(home, strengths)
    return functools.partial(_steering, home, runtime, chosen, may_fit=may_fit) if chosen else Steering


def for_chat(
    home: Home, runtime: Runtime, strengths: Mapping[str, float] | None, saved: Mapping[str, float]
) -> dict[str, float]:
    """The given styles, checked; or else those of the saved chat that still exist."""
    if strengths is not None:
        _choose(home, strengths)
        return dict(strengths)
    kept = {name: strength for name, strength in saved.items() if Styles(home.path).exists(name)}
    for name in saved.keys() - kept.keys():
        runtime.reporter.notice(f"The style {name} has been removed, so this chat goes on without it.")
    return kept


def for_export(home: Home, runtime: Runtime, names: Sequence[str]) -> Callable[[], dict[str, Fit]]:
    """Those that are named, and the built-in ones that are fitted already. The user's own stay private otherwise."""
    store = Styles(home.path)
    named = [store.load(name) for name in ([names] if isinstance(names, str) else names)]

    def fits() -> dict[str, Fit]:
        model = runtime.llm.origin.model
        ready = [style for style in store.listing()[0] if style.built_in and store.fit(style, model)]
        return {style.name: _fit(home, runtime, style) for style in (*named, *ready)}

    return fits


def listing(home: Home, runtime: Runtime) -> list[StyleInfo]:
    store, origin = Styles(home.path), runtime.loader.origin_if_on_disk()
    found, errors = store.listing()
    for error in errors:
        runtime.reporter.notice(str(error))
    return [_describe(style, store.fit(style, origin.model) if origin else None) for style in found]


def make(home: Home, runtime: Runtime, name: str, file: PathLike) -> StyleInfo:
    """A style of that name is replaced only once the new one has been fitted."""
    if not isinstance(file, str | os.PathLike):
        raise KpedgeError("pairs is the path of a file. Write the pairs to one, as JSON Lines or CSV.")
    store, style = Styles(home.path), Style(valid_name(name), pairs.read(file, runtime.reporter))
    if len(style.pairs) < _FEW_PAIRS:
        runtime.reporter.notice("With so few pairs, the style may take on their subject too. A dozen is a good number.")
    store.require_writable()
    model = runtime.llm.origin.model
    fit = store.fit(style, model) or calibrate(runtime.llm, style, runtime.reporter)
    replaced = store.exists(name)
    store.save(style)
    store.save_fit(style, model, fit)
    if replaced:
        runtime.reporter.notice(f"This takes the place of the earlier style {style.name}.")
    return _describe(style, fit)


def refit(home: Home, runtime: Runtime, name: str) -> StyleInfo:
    store = Styles(home.path)
    style = store.load(name)
    store.require_writable()
    fit = calibrate(runtime.llm, style, runtime.reporter)
    store.save_fit(style, runtime.llm.origin.model, fit)
    return _describe(style, fit)


def _steering(home: Home, runtime: Runtime, chosen: list[tuple[Style, float]], *, may_fit: bool) -> Steering:
    fits = [(_fit(home, runtime, style, may_fit=may_fit), strength) for style, strength in chosen]
    if past := [style.name for style, strength in chosen if abs(strength) > 1]:
        runtime.reporter.notice(
            f"Warning: the strength of {' and '.join(past)} is past the safe range of -1 to 1. The answer may repeat "
            "itself or get facts wrong."
        )
    if (share := blend.share(fits)) < 1:
        used = ", ".join(f"{style.name}={share * strength:.2g}" for style, strength in chosen)
        runtime.reporter.notice(f"The styles share one budget, so their parts of it are {used}.")
    return blend.blend(fits)


def _fit(home: Home, runtime: Runtime, style: Style, *, may_fit: bool = True) -> Fit:
    store, llm = Styles(home.path), runtime.llm
    if fit := store.fit(style, llm.origin.model) or _unsaved.get(llm, {}).get(style.digest):
        return fit
    if not may_fit:
        raise Cancelled("Fitting is left to the question.")
    with runtime.clock.measuring("load"):
        fit = calibrate(llm, style, runtime.reporter)
    try:
        store.save_fit(style, llm.origin.model, fit)
    except StorageError as error:
        _unsaved.setdefault(llm, {})[style.digest] = fit
        runtime.reporter.notice(
            f"The fit of {style.name} was not saved, so it lasts only while the model is loaded. {error}"
        )
    return fit


def _describe(style: Style, fit: Fit | None) -> StyleInfo:
    fitted = (fit.layers, fit.alpha, fit.negative_alpha) if fit else (None, None, None)
    return StyleInfo(style.name, style.built_in, len(style.pairs), fit is not None, *fitted)
