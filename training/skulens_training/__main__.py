"""The entry point of `python -m skulens_training`, which `torchrun` uses."""

from skulens_training.cli.commands import main

if __name__ == "__main__":
    main()
