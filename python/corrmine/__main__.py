"""``python -m corrmine``."""

from .cli import main

main()
