"""What a class shows of its state, and the calls that switch it, as far as signatures tell."""

from dataclasses import dataclass

from storyproof.domain.conversion import NUMERIC
from storyproof.domain.signatures import Kind, Parameter, Role, Target, Type

_OPPOSITES = {"close": "open", "disable": "enable", "suspend": "resume", "pause": "resume", "deactivate": "activate"}


@dataclass(frozen=True)
class Switch:
    """A pair of methods such as `lock` and `unlock`. A new object is taken to be switched off."""

    on: Target
    off: Target | None

    @property
    def name(self) -> str:
        return member_name(self.on)


@dataclass(frozen=True)
class Shape:
    """A class: how it is made, the `gauges` that read it without arguments, and its `switches`."""

    constructor: Target
    gauges: tuple[Target, ...]
    switches: tuple[Switch, ...]
    methods: tuple[Target, ...]

    def state(self, target: Target) -> tuple[Parameter, ...]:
        """What a rule about one of its methods may read besides the arguments. Only gauges have no default."""
        gauges = [Parameter(member_name(gauge), gauge.returns) for gauge in self.gauges]
        switches = [Parameter(switch.name, Type(Kind.BOOL), "False") for switch in self.switches]
        made_with = [Parameter(p.name, p.type, p.default or "...") for p in self.constructor.parameters]
        found = {p.name: p for p in (*made_with, *switches, *gauges)}
        own = {parameter.name for parameter in target.parameters}
        return tuple(p for p in (gauges if target is self.constructor else found.values()) if p.name not in own)


def member_name(target: Target) -> str:
    return target.name.rpartition(".")[2]


def shape_of(target: Target, targets: tuple[Target, ...]) -> Shape | None:
    """The class that a target belongs to, if it is among the targets."""
    family = [t for t in targets if target.owner and (t.module, t.owner) == (target.module, target.owner)]
    constructor = next((t for t in family if t.role is Role.CONSTRUCTOR), None)
    if constructor is None:
        return None
    plain = [t for t in family if t is not constructor and not t.parameters and not t.is_async]
    gauges = tuple(t for t in plain if t.returns.kind in (*NUMERIC, Kind.BOOL) and _only_reads(t))
    actions = {member_name(t): t for t in plain if t.returns.kind is Kind.NONE}
    switches = tuple(
        Switch(on, actions.get(f"un{name}") or actions.get(_OPPOSITES.get(name, "")))
        for name, on in actions.items()
        if f"un{name}" in actions or name in _OPPOSITES
    )
    return Shape(constructor, gauges, switches, tuple(t for t in family if t.role is Role.METHOD and t not in gauges))


def _only_reads(target: Target) -> bool:
    verbs = ("next", "pop", "take", "use", "try", "draw", "roll", "tick", "step", "increment", "acquire", "release")
    return target.role is Role.PROPERTY or member_name(target).partition("_")[0] not in verbs
