"""`python -m symtrunc`."""

from symtrunc.cli import main

if __name__ == "__main__":
    main()
