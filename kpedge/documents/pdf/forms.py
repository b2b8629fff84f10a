"""Brings out what was filled into a page's form, or typed onto it. The caller holds the lock."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import pypdfium2.raw as pdfium

from kpedge.documents.pdf import marks
from kpedge.documents.pdf.geometry import Fragment

TICKED, UNTICKED = "[x]", "[ ]"
_TICKS = (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON)
_TYPED = (pdfium.FPDF_FORMFIELD_TEXTFIELD, pdfium.FPDF_FORMFIELD_COMBOBOX)
# The flag of a text field that has a box for each letter.
_COMB = 1 << 24
_LABEL_GAP = 2  # In ems.


@dataclass(frozen=True)
class Entry:
    """A tick, or a value that its field does not show as plain text."""

    text: str
    place: marks.Rectangle


def take_entries(page: Any, form: Any) -> list[Entry]:
    """Hides the fields that these entries stand for, in memory. The others become text when the page is flattened."""
    entries = []
    for annotation, subtype in marks.annotations(page):
        text = _entry(annotation, form) if subtype == pdfium.FPDF_ANNOT_WIDGET else None
        if text:
            entries.append(Entry(text, marks.place(annotation)))
        if text is not None:
            pdfium.FPDFAnnot_SetFlags(annotation, pdfium.FPDF_ANNOT_FLAG_HIDDEN)
    return entries


def is_filled_in(page: Any) -> bool:
    kinds = (pdfium.FPDF_ANNOT_WIDGET, pdfium.FPDF_ANNOT_FREETEXT)
    return not {subtype for _, subtype in marks.annotations(page)}.isdisjoint(kinds)


def add_tick(words: list[Fragment], tick: Fragment) -> None:
    """Joins a tick to its label, which is the nearest word on its line. Without one, it stands alone, as in a table."""
    level = [word for word in words if abs(word.baseline - tick.baseline) < 0.7 * max(word.size, tick.size)]
    middle = (tick.left + tick.right) / 2
    for word in level:
        if len(word.text) == 1 and not word.text.isalnum() and word.left < middle < word.right:
            words[words.index(word)] = replace(word, text=tick.text)  # The box that is printed under the field.
            return

    def distance(word: Fragment) -> float:
        # Most forms put the label after the box.
        return (word.left - tick.right if word.left > tick.left else 1.5 * (tick.left - word.right) + 1) / word.size

    label = min(level, key=distance, default=None)
    if label is None or distance(label) > _LABEL_GAP:
        words.append(replace(tick, baseline=label.baseline, size=label.size) if label else tick)
    elif label.left > tick.left:
        words[words.index(label)] = replace(label, text=f"{tick.text} {label.text}", left=tick.left)
    else:
        words[words.index(label)] = replace(label, text=f"{label.text} {tick.text}", right=tick.right)


def _entry(widget: Any, form: Any) -> str | None:
    """What stands for a field, or None if it is read as it is shown."""
    kind = pdfium.FPDFAnnot_GetFormFieldType(form, widget) if form else -1
    state = _string(pdfium.FPDFAnnot_GetStringValue, widget, b"AS")
    if kind in _TICKS or (kind < 0 and state):
        is_ticked = state != "Off" if state else pdfium.FPDFAnnot_IsChecked(form, widget)
        return TICKED if is_ticked else UNTICKED
    if kind == pdfium.FPDF_FORMFIELD_PUSHBUTTON:
        return ""
    if kind == pdfium.FPDF_FORMFIELD_LISTBOX:
        options = range(pdfium.FPDFAnnot_GetOptionCount(form, widget))
        chosen = [index for index in options if pdfium.FPDFAnnot_IsOptionSelected(form, widget, index)]
        return ", ".join(_string(pdfium.FPDFAnnot_GetOptionLabel, form, widget, index) for index in chosen)
    if kind in _TYPED:
        flags = pdfium.FPDFAnnot_GetFormFieldFlags(form, widget)
        is_shown = "BT" in _string(pdfium.FPDFAnnot_GetAP, widget, pdfium.FPDF_ANNOT_APPEARANCEMODE_NORMAL)
        if (flags & _COMB or not is_shown) and not flags & pdfium.FPDF_FORMFLAG_TEXT_PASSWORD:
            return " ".join(_string(pdfium.FPDFAnnot_GetFormFieldValue, form, widget).split())
    return None


def _string(getter: Callable[..., int], *arguments: Any) -> str:
    size = getter(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(pdfium.FPDF_WCHAR)), size)
    return buffer.raw[:-2].decode("utf-16-le", "replace")
