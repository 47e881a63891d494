"""Times, numbers and risks as they are written on screen."""

import math
import re
from datetime import UTC, date, datetime

from store.shards import EPOCH
from store.tables import Clock

PURPOSE = (
    "Chartproof supports audit and review. It is not a medical device, and its models need "
    "local validation."
)
UNDATED = "undated"
_FORMATS = {"year": "%Y", "month": "%b %Y", "day": "%-d %b %Y", None: "%-d %b %Y, %H:%M"}
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_SPELLINGS = {
    r"\{.*?\}": "",  # UCUM's remarks, as in {beats}/min.
    r"mm\[Hg\]": "mmHg",
    r"^Cel$": "°C",
    r"^\[degF\]$": "°F",
    r"\[(lb|in)_\w+\]": r"\1",
    r"\[i[uU]\]|\[IU\]": "IU",
    r"\bug\b": "mcg",
    r"\bu(?=L\b|mol\b)": "µ",
    r"(?<=m)2\b": "²",
    r"(?<=mm)3\b": "³",
}


def when(time: datetime | None, clock: Clock, precision: str | None = None) -> str:
    """
    >>> when(datetime(2031, 5, 7, 8, 30), Clock.CALENDAR)
    '7 May 2031, 08:30'
    >>> when(EPOCH.replace(hour=12), Clock.ELAPSED)
    'hour 12 of the stay'
    """
    if time is None or time < EPOCH or clock is Clock.ORDERED:
        return UNDATED
    if clock is Clock.ELAPSED:
        return f"hour {(time - EPOCH).total_seconds() // 3600:.0f} of the stay"
    is_end_of_day = time.microsecond >= 999_998  # A bare date's moment, or the instant before it.
    return time.strftime(_FORMATS["day" if is_end_of_day and not precision else precision])


def day(time: datetime | None, clock: Clock, precision: str | None = None) -> str:
    return when(time, clock, precision or "day").removesuffix(" of the stay")


def recorded(stamp: str | datetime, seconds: bool = False) -> str:
    """A time on the system's clock."""
    moment = datetime.fromisoformat(stamp) if isinstance(stamp, str) else stamp
    return moment.astimezone(UTC).strftime(f"%-d %b %Y, %H:%M{':%S' * seconds} UTC")


def number(value: float, digits: int = 4) -> str:
    """
    >>> number(7.3499999), number(140.0), number(12345.6), number(0.004), number(1.26, 2)
    ('7.35', '140', '12,346', '0.004', '1.3')
    """
    places = max(0, digits - 1 - math.floor(math.log10(abs(value)))) if value else 0
    written = f"{value:,.{places}f}"
    return written.rstrip("0").rstrip(".") if places else written


def unit(written: str | None) -> str:
    """
    >>> unit("kg/m2"), unit("mm[Hg]"), unit("umol/L"), unit("mL/min/{1.73_m2}"), unit(None)
    ('kg/m²', 'mmHg', 'µmol/L', 'mL/min/1.73 m²', '')
    """
    words = (written or "").replace("{1.73_m2}", "1.73 m2")
    for pattern, spelling in _SPELLINGS.items():
        words = re.sub(pattern, spelling, words)
    return re.sub(
        r"^x?10[*^](\d+)",
        lambda power: f"\N{MULTIPLICATION SIGN}10{power[1].translate(_SUPERSCRIPTS)}",
        words,
    )


def amount(value: str, written_unit: str | None) -> str:
    """
    >>> amount("74", "10^3/uL") == "74 \N{MULTIPLICATION SIGN}10³/µL"
    True
    >>> amount("98", "%"), amount("71", "{beats}/min"), amount("1.2", None)
    ('98%', '71/min', '1.2')
    """
    words = unit(written_unit)
    return f"{value}{words}" if words.startswith(("%", "/")) else f"{value} {words}".strip()


def age(years: float, stated: str | None = None) -> str:
    """A band stays a band, and is never shown as the number that a model takes for it.

    >>> age(75, "[70-80)"), age(35, "30-39"), age(90, "90+"), age(1, "<1"), age(1.6), age(0.5)
    ('70 to 79 years', '30 to 39 years', '90 years or over', 'under 1 year', '1 year', '6 months')
    """
    stated = stated or ""
    match [int(each) for each in re.findall(r"\d+", stated)]:
        case [low, high] if "." not in stated:
            return f"{low} to {high - stated.endswith(')')} years"
        case [bound] if stated.endswith("+") or stated.startswith(">="):
            return f"{counted(bound, 'year')} or over"
        case [bound] if stated[0] in "<>":
            return f"{'under' if stated[0] == '<' else 'over'} {counted(bound, 'year')}"
    if years >= 1:
        return counted(int(years), "year")
    return counted(int(years * 12), "month") if years * 12 >= 1 else "under 1 year"


def gist(reason: str) -> str:
    """A reason without its figures and its remedy, where there is room for one line.

    >>> gist("Few signs. Too few cases: 3 had it."), gist("It changed. `chartproof precompute`.")
    ('Few signs. Too few cases', 'It changed')
    """
    return re.split(r": \d|\. [^.]*`", reason)[0]


def in_hundred(probability: float) -> str:
    """
    >>> in_hundred(0.144), in_hundred(0.004), in_hundred(0.998)
    ('about 14 in 100', 'under 1 in 100', 'over 99 in 100')
    """
    if probability < 0.01:
        return "under 1 in 100"
    return "over 99 in 100" if probability > 0.99 else f"about {probability * 100:.0f} in 100"


def times(count: float) -> str:
    return {1: "once", 2: "twice"}.get(int(count), f"{count:,.0f} times")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def in_sentence(name: str) -> str:
    """Lower-cases a name's first letter, unless it begins an abbreviation."""
    return name if name[1:2].isupper() else name[:1].lower() + name[1:]


def as_sentence(words: str) -> str:
    return words[:1].upper() + words[1:]


def days(earliest: date, latest: date, clock: Clock) -> str:
    """A day that is only known to lie between two."""
    ends = (day(datetime.combine(each, datetime.min.time()), clock) for each in (earliest, latest))
    return " to ".join(dict.fromkeys(ends))


def closed(valid_until: datetime | None, clock: Clock) -> str:
    return (
        f"Closed: not true from {day(valid_until, clock)}" if valid_until else "Closed: never true"
    )


def without_tag(name: str) -> str:
    """SNOMED CT's full names end in their hierarchy, which tells a clinician nothing.

    >>> without_tag("Stress (finding)"), without_tag("Essential (primary)")
    ('Stress', 'Essential (primary)')
    """
    return re.sub(r" \((disorder|finding|procedure|situation|regime/therapy|event)\)$", "", name)
