import sys
from pathlib import Path

from .pictures import pictures
from .tables import with_fresh_tables


def rewrite(folder: Path) -> None:
    for page in folder.glob("*.md"):
        page.write_text(with_fresh_tables(page.read_text("utf-8")), "utf-8")
    for name, picture in pictures().items():
        (folder / name).write_text(picture, "utf-8")


if __name__ == "__main__":
    rewrite(Path(sys.argv[1]))
