"""Folders of files as plain values, for tests of what travels."""
import os
import random
import stat


def noise(size, seed=0):
    """Bytes that do not compress."""
    return random.Random(seed).randbytes(size)


def make(folder, files):
    """A text that starts with #! becomes a program."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if isinstance(content, str) and content.startswith("#!"):
            path.chmod(0o755)
    return folder


def contents(folder):
    """Each file's bytes and each link's target, by its path."""
    return {str(path.relative_to(folder)): os.readlink(path) if path.is_symlink() else path.read_bytes()
            for path in folder.rglob("*") if path.is_symlink() or not path.is_dir()}


def facts(folder):
    """Each thing's mode, and the second in which it was last written."""
    found = {str(path.relative_to(folder)): path.lstat() for path in folder.rglob("*")}
    return {name: (each.st_mode, int(each.st_mtime)) for name, each in found.items() if not stat.S_ISLNK(each.st_mode)}
