"""A figure as SVG, with its clouds of dots as small images."""

import base64
import io
from typing import Any

from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure
from PIL import Image

POINTS_PER_INCH = 72
_DOTS_PER_INCH = 150


def svg_of(figure: Figure) -> str:
    """The figure, which has a ``dpi`` of ``POINTS_PER_INCH``, as it is laid out now."""
    out = io.StringIO()
    inches = figure.get_size_inches()
    width, height = POINTS_PER_INCH * inches
    unsigned = {"Date": None, "Creator": None}
    vectors = _Renderer(width, height, out, image_dpi=_DOTS_PER_INCH, metadata=unsigned)
    renderer: Any = MixedModeRenderer(figure, inches[0], inches[1], _DOTS_PER_INCH, vectors)
    figure.draw(renderer)
    renderer.finalize()
    return out.getvalue()


class _Renderer(RendererSVG):
    def draw_image(self, gc: Any, x: float, y: float, im: Any, transform: Any = None) -> None:
        """Rasterised artists get a palette, which takes a third of the bytes of full colour."""
        if transform is not None or gc.get_clip_rectangle() is not None:
            super().draw_image(gc, x, y, im, transform)
            return
        png = io.BytesIO()
        Image.fromarray(im[::-1]).quantize().save(png, format="png")
        height, width = (side * POINTS_PER_INCH / _DOTS_PER_INCH for side in im.shape[:2])
        place = {"x": x, "y": self.height - y - height, "width": width, "height": height}
        source = "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
        attributes = {name: f"{value:.3f}" for name, value in place.items()}
        self.writer.element("image", attrib=attributes | {"xlink:href": source})
