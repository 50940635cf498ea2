"""How times and volumes are written everywhere."""

from datetime import date, datetime

from django import template

from genunet.results.comparison.sentences import volume_text

register = template.Library()
register.filter("millilitres", volume_text)


@register.filter
def moment(value: datetime | None) -> str:
    """In this computer's time zone."""
    return f"{value.astimezone():%Y-%m-%d %H:%M}" if value else ""


@register.filter
def day(value: date | None) -> str:
    return value.isoformat() if value else "unknown"
