"""``python -m matpca``."""

from matpca._cli import main

if __name__ == "__main__":
    main(prog_name="matpca")
