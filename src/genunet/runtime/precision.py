"""The arithmetic in which a model runs."""

from genunet.errors import UsageError
from genunet.networks.words import AnyCase


class Precision(AnyCase):
    AUTO = "auto"  # the first of the others that is on offer
    BF16 = "bf16"
    INT8 = "int8"
    FP32 = "fp32"

    @classmethod
    def named(cls, name: str) -> "Precision":
        try:
            return cls(name)
        except ValueError:
            raise UsageError(
                f"there is no precision '{name}'; choose one of {', '.join(cls)}"
            ) from None

    def among(self, *, bf16: bool, int8: bool) -> "Precision":
        offers = {Precision.BF16: bf16, Precision.INT8: int8, Precision.FP32: True}
        offered = [precision for precision, works in offers.items() if works]
        if self is Precision.AUTO:
            return offered[0]
        if self not in offered:
            raise UsageError(f"{_NEEDS[self]}; choose {' or '.join(offered)}")
        return self


_NEEDS = {
    Precision.BF16: "this device has no bf16",
    Precision.INT8: "int8 needs an x86 CPU, and a model calibrated for it, in its default form",
}
