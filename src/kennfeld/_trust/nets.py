"""What the process, error and familiarity nets have in common."""

from dataclasses import dataclass
from functools import cached_property

from kennfeld._net import Network, Stack


@dataclass(frozen=True)
class Nets:
    """Nets of one shape, each trained without some of the rows."""

    nets: tuple[Network, ...]

    @cached_property
    def stack(self) -> Stack:
        return Stack(self.nets)


def without_output(net: Network) -> Network:
    """The same net with a linear output. Logits can be blended, and do not saturate far from the data."""
    raw = Network(net.sizes, net.activations[:-1], "linear")
    raw.parameters = net.parameters
    return raw
