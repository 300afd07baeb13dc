"""`python -m annograde`."""

from annograde._cli import main

main()
