"""Map absolute paths to their mirror paths below a root directory, and back.

On Windows the first components of a mirror path encode the drive: ``C`` or ``UNC/server/share``.
"""

import re
from pathlib import PurePath, PureWindowsPath


def to_mirror_path[P: PurePath](real_path: P, mirror_root: P) -> P:
    drive = real_path.drive.removeprefix("\\\\?\\").removesuffix(":")
    if drive.startswith("\\\\"):
        drive = "UNC" + drive[1:]
    return mirror_root.joinpath(drive, *real_path.parts[1:])


def to_real_path[P: PurePath](path: P, mirror_root: P) -> P:
    """Invert `to_mirror_path`. A path outside `mirror_root` is returned unchanged."""
    if not path.is_relative_to(mirror_root):
        return path
    parts = path.relative_to(mirror_root).parts
    if not isinstance(path, PureWindowsPath) or not parts:
        return path.with_segments(path.anchor, *parts)
    if parts[0] == "UNC":
        return path.with_segments("\\\\" + "\\".join(parts[1:]))
    return path.with_segments(f"{parts[0]}:\\", *parts[1:])


def restore_real_paths(text: str, mirror_root: PurePath) -> str:
    """Replace the mirror paths in `text` with real paths."""
    if not isinstance(mirror_root, PureWindowsPath):
        return text.replace(str(mirror_root), "")
    root_pattern = re.escape(str(mirror_root)).replace(r"\\", r"[\\/]")
    return re.sub(
        root_pattern + r"[\\/](?:UNC|(\w))\b",
        lambda match: f"{match[1]}:" if match[1] else "\\",
        text,
    )
