"""The colours of pictures."""

import functools

INK, MUTED, OTHER = "#1F2933", "#56616E", "#B4B9C0"

CLASSES = (
    *("#E69F00", "#0072B2", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442"),  # Okabe and Ito (2008).
    # These were picked to be as far as possible, in CIELAB, from those and from each other.
    *("#443311", "#550077", "#990033", "#667700", "#88EE77", "#9988FF", "#00EEEE"),
    *("#FFAA88", "#005555", "#DDDD99", "#FF5566", "#997755", "#553355", "#004400"),
)
_RAMP = ("#FFFDF7", "#FDDF9E", "#F9B35F", "#E87A3A", "#A93018")  # Darker at every step, so it needs no hue.


def blend(colour: str, other: str, share: float) -> str:
    """A colour moved some of the way towards another."""
    pairs = zip(bytes.fromhex(colour[1:]), bytes.fromhex(other[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * share) for a, b in pairs).hex()


@functools.lru_cache(1024)
def ramp(place: float) -> str:
    """The colour of a number that lies this far, from 0 to 1, between the least and the greatest."""
    step = min(int(place * (len(_RAMP) - 1)), len(_RAMP) - 2)
    return blend(_RAMP[step], _RAMP[step + 1], place * (len(_RAMP) - 1) - step)


@functools.lru_cache(1024)
def ink_on(fill: str) -> str:
    """The colour of text on a background: dark, or white where that has more contrast."""
    red, green, blue = ((part / 255) ** 2.2 for part in bytes.fromhex(fill[1:]))
    return INK if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.25 else "#ffffff"
