"""The files of a folder or of a list of paths, sorted into splits and classes by their names."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...storage.files import FilePath, stem_of
from ...tables.names import numbered_families, words
from ...tables.spelling import composed, natural_order
from .formats import ONE_ITEM, TABLES, VAGUE, format_of, preference, refusal
from .splits import without_split

_LABEL_FILES = {("y",), ("label",)}


@dataclass(frozen=True)
class Entry:
    """A file. `folders` and `stem` are its place without the words that name its split."""

    path: Path
    id: str
    folders: tuple[str, ...]
    stem: str
    format: str
    split: str | None = None


@dataclass
class Listing:
    """The files that hold data, the tables that hold their labels, and the files left out."""

    entries: list[Entry]
    labels: list[Entry] = field(default_factory=list)
    left_out: list[Entry] = field(default_factory=list)

    @property
    def splits(self) -> list[str]:
        return sorted({entry.split for entry in self.entries if entry.split})

    def of_split(self, split: str) -> "Listing":
        return Listing(
            [entry for entry in self.entries if entry.split == split],
            [entry for entry in self.labels if entry.split in (split, None)],
            [entry for entry in self.left_out if entry.split in (split, None)],
        )

    def keep(self, entries: list[Entry]) -> None:
        kept = {entry.path for entry in entries}
        self.left_out += [entry for entry in self.entries if entry.path not in kept]
        self.entries = entries


def list_files(paths: Sequence[Path], labels: FilePath | None = None) -> Listing:
    """`labels` is a table that the user named, which is no data wherever it lies."""
    entries = _walk(paths[0], ()) if len(paths) == 1 else _named_entries(paths)
    entries = [entry for entry in entries if entry.format != "note"]
    if labels is not None:
        name = Path(labels).name
        entries = [e for e in entries if e.path.name != name or not e.path.samefile(labels)]
    listing = Listing(entries)
    _find_splits(listing)
    _find_label_files(listing)
    _drop_companions(listing)
    if not listing.entries:
        raise ValueError("it holds no pictures, sounds, arrays, tables or sequences.")
    _drop_shared_folders(listing)
    _require_one_format(listing)
    return listing


def entry_of(path: Path, folders: tuple[str, ...]) -> Entry:
    folders = tuple(map(composed, folders))
    name = "/".join([*folders, composed(path.name)])
    return Entry(path, name, folders, composed(stem_of(path)), format_of(path))


def _walk(folder: Path, above: tuple[str, ...], seen: frozenset[Path] = frozenset()) -> list[Entry]:
    """`seen` holds the folders on the way here, to which a link must not lead back."""
    entries, real = [], folder.resolve()
    for path in sorted(folder.iterdir(), key=lambda path: natural_order(path.name)):
        if path.name.startswith((".", "__MACOSX", "__pycache__")):
            continue
        if not path.is_dir():
            entries.append(entry_of(path, above))
        elif path.resolve() not in seen | {real}:
            entries += _walk(path, (*above, path.name), seen | {real})
    return entries


def _named_entries(paths: Sequence[Path]) -> list[Entry]:
    for path, count in Counter(path.resolve() for path in paths).items():
        if count > 1:
            raise ValueError(f"{path.name} is given twice.")
    files = [path for path in paths if not path.is_dir()]
    n_folders = len({path.resolve().parent for path in files})
    n_stems = len({stem_of(path) for path in files})
    by_folder = n_folders > 1 and min(n_folders, n_stems) < len(files)
    entries = []
    for path in paths:
        if path.is_dir():
            entries += _walk(path, (path.resolve().name,))
        elif format_of(path) in ("note", "unknown"):
            raise refusal(path)
        else:
            entries.append(entry_of(path, (path.absolute().parent.name,) if by_folder else ()))
    return entries


def _with_split(entry: Entry) -> Entry:
    """The outermost name that gives a split counts. A picture's own name does not."""
    parts = {folder: without_split(folder) for folder in entry.folders}
    split = next((word for word, _ in parts.values() if word), None)
    stem_split, stem = without_split(entry.stem)
    if entry.format in ("picture", "sound", "fvecs", "bare") or (split and stem_split != split):
        stem_split, stem = None, entry.stem
    kept = [parts[name][1] if parts[name][0] == split else name for name in entry.folders]
    return replace(entry, folders=tuple(filter(None, kept)), stem=stem, split=split or stem_split)


def _find_splits(listing: Listing) -> None:
    """Splits count only if there are two: `train` alone may be a class of vehicles."""
    marked = [_with_split(entry) for entry in listing.entries]
    top = [e for e in marked if e.split and "/" not in e.id and e.format != "unknown"]
    has_files = any("/" in e.id and e.format in ONE_ITEM for e in marked)
    if len({e.split for e in top}) > 1 and not (has_files and all(e.format in TABLES for e in top)):
        shared = [e for e in marked if not e.split and "/" not in e.id and _names_labels(e)]
        listing.keep(_in_one_format(top) + shared)
        return
    inner = [entry for entry in marked if "/" in entry.id]
    inner = [entry for entry in inner if entry.format != "text"] or inner
    splits = {entry.split for entry in inner}
    if len(splits - {None}) > 1 and None not in splits:
        listing.entries = marked
    elif {"train", "test"} <= splits or {"train", "validation"} <= splits:
        stray = next(entry for entry in inner if not entry.split)
        raise ValueError(
            f"it has training and test folders, but {stray.id} is in neither. Give the folders "
            "themselves: one to train on, and one to test on."
        )
    elif splits == {"train"} or len({entry.split for entry in marked}) == 1 < len(top):
        listing.entries = [replace(entry, split=None) for entry in marked]


def _in_one_format(entries: list[Entry]) -> list[Entry]:
    """Archives give each set in several formats. Take the best that the most splits have."""
    data = [entry for entry in entries if not _names_labels(entry)]
    splits: dict[int, set[str | None]] = {}
    for entry in data:
        splits.setdefault(preference(entry.path), set()).add(entry.split)
    best = min(splits, key=lambda rank: (-len(splits[rank]), rank), default=0)
    first: dict[tuple[str | None, str], Entry] = {}
    for entry in sorted(entries, key=lambda entry: preference(entry.path) != best):
        first.setdefault((entry.split, entry.stem), entry)
    return [entry for entry in entries if first[entry.split, entry.stem] is entry]


def _names_labels(entry: Entry) -> bool:
    parts = words(without_split(entry.stem)[1])
    named = parts in _LABEL_FILES or parts[-1:] == ("label",)
    return named and entry.format in (*TABLES, "npy") and not entry.folders


def _find_label_files(listing: Listing) -> None:
    if not all(map(_names_labels, listing.entries)):
        listing.labels = list(filter(_names_labels, listing.entries))
        listing.entries = [entry for entry in listing.entries if not _names_labels(entry)]


def _drop_companions(listing: Listing) -> None:
    """Leave out the tables, text and bare files that lie beside data of another kind."""
    entries = listing.entries
    inner = [entry for entry in entries if "/" in entry.id]
    outer = [entry for entry in entries if "/" not in entry.id]
    only_notes = all(entry.format in VAGUE for entry in outer)
    if inner and (only_notes or any(entry.format not in VAGUE for entry in inner)):
        loose = [entry for entry in outer if entry.format in (*ONE_ITEM, "fasta", "fastq")]
        if loose := loose or _tables_of_items(outer, inner):
            raise ValueError(
                f"{loose[0].id} lies beside the class folders, not in one. Move it, or name the "
                "files themselves."
            )
        entries = inner
    formats = {entry.format for entry in entries}
    if formats - {*VAGUE, "unknown"}:
        # A .txt beside a picture is its caption; beside FASTA files it may be one of them.
        entries = [e for e in entries if e.format != "text" or _is_like(e, entries)]
    if formats - {*TABLES, "bare", "unknown"}:
        entries = [entry for entry in entries if entry.format != "table" or entry.folders]
    listing.keep(entries)


def _tables_of_items(outer: list[Entry], inner: list[Entry]) -> list[Entry]:
    """Tables beside folders of tables describe those, unless they are more, or are numbered."""
    tables = [entry for entry in outer if entry.format == "table"]
    if any(entry.format not in (*TABLES, *VAGUE) for entry in inner):
        return []
    families = numbered_families([table.stem for table in tables]).values()
    are_numbered = any(len(family) > 2 for family in families)
    return tables if are_numbered or len(tables) > len(inner) else []


def _is_like(text: Entry, entries: list[Entry]) -> bool:
    """Whether a .txt file is a table or sequences among others in class folders."""
    first = next(entry for entry in entries if entry.format not in (*VAGUE, "unknown"))
    return bool(text.folders) and first.format in ("table", "fasta", "fastq")


def _drop_shared_folders(listing: Listing) -> None:
    """A folder that wraps all the others is no class."""
    entries = listing.entries
    while len({entry.folders[:1] for entry in entries}) == 1 and entries[0].folders:
        one_class = all(len(entry.folders) == 1 for entry in entries) and not listing.splits
        if one_class and entries[0].format in (*ONE_ITEM, *TABLES):
            break
        entries = [replace(entry, folders=entry.folders[1:]) for entry in entries]
    listing.entries = entries


def _require_one_format(listing: Listing) -> None:
    alike = {"fastq": "fasta", "mat": "npz"}
    entries = [entry for entry in listing.entries if entry.format not in VAGUE]
    counts = Counter(alike.get(entry.format, entry.format) for entry in entries)
    usual = max(counts, key=lambda name: (name != "unknown", counts[name]), default=None)
    if usual == "unknown":
        raise refusal(next(entry.path for entry in entries if entry.format == usual))
    for entry in entries:
        if alike.get(entry.format, entry.format) != usual:
            raise ValueError(
                f"{entry.id} is not of one kind with the rest; a folder holds files of one "
                "format, such as only pictures or only FASTA."
            )
