"""The app's colours, by the values of the setting `theme`."""

from textual.theme import Theme

THEMES = {
    "dark": Theme(
        name="dark",
        primary="#7fb4ca",
        secondary="#8fa1b3",
        accent="#e6b873",
        success="#98c08a",
        warning="#e6b873",
        error="#e88388",
        foreground="#dde1e6",
        background="#15181d",
        surface="#1d2128",
        panel="#282d37",
        dark=True,
        variables={"block-cursor-background": "#34506a", "block-cursor-foreground": "#f2f5f8"}
        | {"block-cursor-text-style": "none", "input-selection-background": "#34506a"},
    ),
    "light": Theme(
        name="light",
        primary="#20618c",
        secondary="#56697c",
        accent="#96590a",
        success="#2f7032",
        warning="#96590a",
        error="#b4313a",
        foreground="#1f252c",
        background="#fcfcfa",
        surface="#f0f1ef",
        panel="#e0e3e4",
        dark=False,
        variables={"block-cursor-background": "#c5dcec", "block-cursor-foreground": "#10161c"}
        | {"block-cursor-text-style": "none", "input-selection-background": "#c5dcec"},
    ),
}
