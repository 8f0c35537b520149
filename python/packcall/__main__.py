"""`python -m packcall` is the `packcall` command."""

from packcall._cli import main

if __name__ == "__main__":
    raise SystemExit(main())
