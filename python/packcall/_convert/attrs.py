"""The typed objects that come with packcall; Attrs.java and its subtype are the other half."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Attrs:
    """The base type of operators' attributes."""

    __module__ = "packcall"
    __type_key__ = "packcall.Attrs"


@dataclass(frozen=True)
class GlobalPool2DAttrs(Attrs):
    """Says which axes global pooling reduces."""

    __module__ = "packcall"
    __type_key__ = "packcall.GlobalPool2DAttrs"

    layout: str = "NCHW"
    """One letter an axis, such as "NHWC". H and W are pooled. "NCHW16c" has five axes."""

    def __post_init__(self) -> None:
        axes = axes_of(self.layout) if isinstance(self.layout, str) else []
        if len(set(axes)) != len(axes) or not {"H", "W"} <= set(axes) or {"h", "w"} & set(axes):
            raise ValueError(
                f"layout {self.layout!r} must name each axis once, with H and W among them and "
                "not split, as 'NCHW' and 'NHWC' do"
            )


def axes_of(layout: str) -> list[str]:
    return [letter for letter in layout if not letter.isdigit()]
