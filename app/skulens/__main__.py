"""What `python -m skulens` runs."""

from skulens.cli.main import main

if __name__ == "__main__":
    main()
