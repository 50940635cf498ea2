"""How times and volumes are written everywhere."""

from datetime import date, datetime

from django import template

register = template.Library()


@register.filter
def moment(value: datetime | None) -> str:
    """In this computer's time zone."""
    return f"{value.astimezone():%Y-%m-%d %H:%M}" if value else ""


@register.filter
def day(value: date | None) -> str:
    return value.isoformat() if value else "unknown"


@register.filter
def millilitres(value: float | None) -> str:
    """A region that cannot be judged, or is merely tiny, must never read as zero."""
    if value is None:
        return "not assessable"
    return "<0.1 mL" if 0 < value < 0.05 else f"{value:.1f} mL"
