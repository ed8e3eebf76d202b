"""`python -m dmlc`."""

from dmlc.cli import main

if __name__ == "__main__":
    main()
