"""Sizes and times, as messages give them."""


def format_size(size: float) -> str:
    for unit, factor in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("KB", 1e3)):
        if size >= factor * 0.9995:
            return f"{size / factor:.3g} {unit}"
    return f"{size:.0f} B"


def format_time(seconds: float) -> str:
    """For estimates."""
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} hours"
