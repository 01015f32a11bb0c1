"""From the first lines of a table: its separator, where it starts, and its header."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise, takewhile, zip_longest

from ..._utils.errors import InputError, Setting, Way
from ...tables.layout import NONE
from ...tables.names import plain_name, role_of
from ...tables.spelling import GROUPED, composed, is_missing, is_number, plain_number

_SAMPLED_LINES, _SAMPLED_BYTES = 200, 2_000_000
_SEPARATORS = "\t;,| "
# No header has more names, so there is no need to look at more of a row.
MOST_COLUMNS = 100_000
_OPENING_QUOTE = re.compile(r'(^|[\t;,| ])"[^"]*(""[^"]*)*$')
Row = list[str]


@dataclass(frozen=True)
class TextChoices:
    """The arguments of `read` that say where the cells are. Lines count from 1.

    `seeks_axes` is false for a model whose table had no header, so that a rising row stays data.
    """

    separator: str | None = None
    header: int | str | None = None
    skip_lines: tuple[int, ...] | None = None
    seeks_axes: bool = True


@dataclass
class Dialect:
    """`rows` are the first rows of data, by the numbers of their lines."""

    separator: str
    header: Row | None
    rows: dict[int, Row]
    left_out: frozenset[int]
    decimal: str
    terminated: bool


def filled_lines(file: Iterable[str], left_out: Iterable[int] = ()) -> Iterator[tuple[int, str]]:
    """Each with its number. A line goes on for as long as a quoted cell does."""
    lines, left_out = enumerate(file, 1), set(left_out)
    for number, line in lines:
        if number in left_out or line.isspace():
            continue
        parts = [line]
        is_odd = line.count('"') % 2 and not line.startswith("# ")
        is_open = bool(is_odd and _OPENING_QUOTE.search(line))
        while is_open:
            parts.append(next(lines, (0, ""))[1])
            if not parts[-1]:
                raise ValueError(f"a quote that opens in line {number} is never closed.")
            is_open = not parts[-1].count('"') % 2
        yield number, "".join(parts)


def cells_of(line: str, separator: str, most: int = -1) -> Row:
    if '"' not in line:
        return [cell.strip() for cell in line.split(None if separator == " " else separator, most)]
    # The csv module refuses long cells, and knows no runs of white space.
    between = r"\s" if separator == " " else re.escape(separator)
    cell = (
        rf'(?:^|{between}{"+" if separator == " " else ""}) *(?:"((?:[^"]+|"")*+)")?([^{between}]*)'
    )
    pairs = re.findall(cell, line.strip(" \n") if separator != " " else line.strip())
    return [(quoted.replace('""', '"') + rest).strip() for quoted, rest in pairs]


def find_dialect(file: Iterable[str], chosen: TextChoices, names: Iterable[str]) -> Dialect:
    """A row that holds one of `names` is the header."""
    start = _header_line(chosen.header)
    left_out = frozenset([*(chosen.skip_lines or ()), *range(start or 0)])
    lines, size = {}, 0
    for number, line in filled_lines(file, left_out):
        lines[number], size = line, size + len(line)
        if len(lines) >= _SAMPLED_LINES or (size > _SAMPLED_BYTES and len(lines) > 3):
            break
    separator = _separator(list(lines.values()), chosen.separator)
    body = list(lines.values())[len(lines) // 2 :]
    terminated = separator != ";" and all(line.rstrip().endswith(";") for line in body)
    rows = {
        number: cells_of(line.rstrip("; \n") if terminated else line, separator, MOST_COLUMNS)
        for number, line in lines.items()
    }
    rows = {number: row[:MOST_COLUMNS] for number, row in rows.items() if any(row)}
    if not rows:
        raise ValueError("the table is empty.")
    if not start:
        rows = _without_titles(rows, separator)
    first, *others = rows.values()
    known = {plain_name(name) for name in names if not name.isdigit()}
    n_axes = _n_axes(rows) if chosen.header is None and chosen.seeks_axes else 0
    for number in list(rows)[1 : max(n_axes, 1)]:
        del rows[number]
    header = None
    if start or n_axes or (chosen.header is None and _is_header(first, others, known)):
        header = _pop_header(rows, given=bool(start))
        if _has_row_names(header, list(rows.values()), separator):
            header.insert(0, "")
    elif chosen.header is None:
        _refuse_start_time(rows)
    decimal = _decimal_mark(list(rows.values()), separator, header or [])
    return Dialect(separator, header, rows, left_out, decimal, terminated)


def _header_line(header: int | str | None) -> int | None:
    if header is None or str(header).lower() == NONE:
        return None
    if not str(header).isdecimal() or not 0 < int(header) < 1_000_000:
        raise InputError(Setting("header"), f" is a line's number from 1, or none, not {header!r}.")
    return int(header)


def _separator(lines: list[str], chosen: str | None) -> str:
    """The first that splits most lines. Commas come late, since they also mark decimals."""
    if chosen is not None:
        chosen = {"tab": "\t", "\\t": "\t", "space": " "}.get(chosen.lower(), chosen)
        if len(chosen) != 1 or chosen in '"\r\n':
            raise InputError(
                Setting("separator"), f" is one character, tab or space, not {chosen!r}."
            )
        return chosen
    lines = [
        re.sub(r'"[^"]*"?', "text", line[:10_000])
        for line in lines
        if line.strip(_SEPARATORS + "\n")
    ]

    def usual_count(separator: str) -> tuple[int, int]:
        counts = Counter(line.count(separator) for line in lines if separator in line)
        return max(counts.items(), key=lambda pair: pair[1], default=(0, 0))

    body, (n_commas, n_with_commas) = lines[len(lines) // 4 :], usual_count(",")
    for separator in _SEPARATORS:
        rows = [cells_of(line.rstrip("; \n"), separator) for line in body]
        # In "a,<tab>b" the tab only lines the columns up.
        split = [len(row) > 1 and not row[0].endswith(",") for row in rows]
        # Labels such as a;b lie within one of the cells that commas part, and not in the header.
        count, n_lines = usual_count(separator)
        is_inner = n_with_commas > max(n_lines, 0.9 * len(lines)) and n_commas >= count
        is_prose = len(set(map(len, rows))) > 1 and not any(
            is_number(row[-1]) for row in rows if row
        )
        if 2 * sum(split) > len(body) and not is_inner and not (separator == " " and is_prose):
            return separator
    return ","


def _without_titles(rows: dict[int, Row], separator: str) -> dict[int, Row]:
    """A title or note has fewer cells than the table, and does not start like a row of numbers."""
    numbers, cells = list(rows), list(rows.values())
    filled = [sum(map(bool, row)) for row in cells]
    usual = Counter(filled[len(rows) // 2 :]).most_common(1)[0][0]

    def starts_table(row: Row, count: int) -> bool:
        if _is_comment(row, count == usual):
            return False
        n_names = sum(role_of(cell) is not None for cell in row[:50] if cell)
        if count >= usual or (n_names > 1 and 2 * count > usual):
            return True
        is_full = count > max(usual / 2, 1) and len(row) == len(cells[-1])
        return is_full or sum(map(is_number, row[:50])) > 1

    first = next((n for n in range(len(rows)) if starts_table(cells[n], filled[n])), 0)
    blanks = {place for place, cell in enumerate(cells[first]) if place and not cell}
    while first and {place for place, cell in enumerate(cells[first - 1]) if cell} <= blanks:
        # pandas writes the names of the columns above those of the index.
        first -= 1
    above = cells[first - 1] if first and separator != " " else []
    is_names = len(above) > 2 and not any(map(is_number, above)) and above[0][:1] != "#"
    if is_names and _has_row_names(above, cells[first:], separator):
        first -= 1
    header = _commented_header(cells[first - 1], cells[first]) if first else None
    kept = {number: rows[number] for number in numbers[first:]}
    return {numbers[first - 1]: header} | kept if header else kept


def _is_comment(row: Row, full: bool) -> bool:
    """A full row may start with a column named #, or with a spreadsheet's #DIV/0!."""
    if row[0] == "#":
        return not full or any(" " in cell for cell in row)
    is_data = full and len(row) > 1 and all(map(is_number, row[1:3]))
    return row[0].startswith(("#", "```")) and not is_data


def _commented_header(above: Row, first: Row) -> Row | None:
    """numpy.savetxt writes its header behind a #."""
    names = [above[0].lstrip("# "), *above[1:]]
    names = names[1:] if not names[0] and len(names) > len(first) else names
    plain = all(name and len(name.split()) == 1 and not is_number(name) for name in names)
    fits = len(names) == len(first) > 1 and any(map(is_number, first))
    return names if above[0].startswith("#") and plain and fits else None


def _direction(row: Row, least: int = 3) -> int:
    """1 if its numbers only rise, -1 if they only fall, as wavelengths and years do, or else 0."""
    numbers = [float(plain_number(cell)) for cell in row[:500] if is_number(cell)]
    directions = {(a < b) - (a > b) for a, b in pairwise(numbers)}
    return directions.pop() if len(numbers) >= least and len(directions) == 1 else 0


def _n_axes(rows: dict[int, Row]) -> int:
    """How many of the first rows name the steps, as wavelengths do, above rows that are no axes."""
    axes = list(takewhile(lambda number: _direction(rows[number], 8), rows))
    others = [_direction(row) for row in list(rows.values())[len(axes) :][:20]]
    if not axes or 2 * sum(others) >= len(others) or len(axes) > 4:
        return 0
    body = list(rows.values())[len(axes) :]
    # Wavelengths and wavenumbers run opposite ways, as two series that are sorted alike do not.
    directions = {_direction(rows[number]) for number in axes}
    is_titled = not any(is_number(rows[number][0]) for number in axes) and not any(others)
    if is_titled and len(directions) == len(axes) == 2:
        return 2
    if len(axes) == 1 and (_is_header(rows[axes[0]], body, set()) or not rows[axes[0]][0]):
        return 1
    if any(row[0] == rows[axes[0]][0] and not is_number(row[0]) for row in body):
        # It has a label, as the rows below have.
        return 0
    ways: list[Way] = [{"header": axes[0], "skip_lines": axes[1:]}, {"header": axes[0]}]
    cause = f"line {axes[-1]} could name the steps, as wavelengths do, or be a series."
    raise InputError(cause, ways=[*ways, {"header": NONE}])


def _is_header(top: Row, rows: list[Row], known: set[str]) -> bool:
    columns = {
        index: [row[index] for row in rows if index < len(row) and not is_missing(row[index])]
        for index, cell in enumerate(top)
        if not (is_number(cell) or is_missing(cell))
    }
    # A name does not recur in its column.
    fresh = {index: cells for index, cells in columns.items() if top[index] not in cells}
    if any(plain_name(top[index]) in known for index in fresh):
        return True
    # Beside a cell that recurs, as a label does, a word above some numbers may be an id.
    least = 0.5 if len(fresh) == len(columns) else 0.9
    over_numbers = any(sum(map(is_number, cells)) > least * len(cells) for cells in fresh.values())
    roles = {role_of(top[index]) for index in fresh if len(top[index]) > 1} - {None}
    if not any(map(is_number, top)):
        return over_numbers or bool(roles) or _tops_text(top, fresh)
    if _counts_columns(top) and not any(map(_counts_columns, rows)):
        return True
    # A wavelength may be there twice.
    if not _direction([cell for cell, _ in groupby(top)]) or len(fresh) < len(columns):
        return False
    # Wavelengths or years beside a name. A faulty cell among the numbers of a row is no name.
    places = [index for index, cell in enumerate(top) if is_number(cell)]
    is_outer = not any(places[0] < index < places[-1] for index in fresh)
    named = bool(fresh) and (over_numbers or not top[0] or _tops_classes(fresh))
    return bool(roles & {"label", "id", "index"}) or (named and (is_outer or len(fresh) > 1))


def _refuse_start_time(rows: dict[int, Row]) -> None:
    """Some wearables write the seconds since 1970, and then the rate, above bare numbers."""
    sizes = [
        [abs(float(plain_number(c))) for c in row[:9] if is_number(c)] for row in rows.values()
    ]
    below = [size for row in sizes[1:] for size in row]
    if len(below) > 20 and max(below) < 1e6 and 1e9 < min(sizes[0], default=0) < 1e14:
        lines = list(rows)[:2]
        ways: list[Way] = [{"skip_lines": lines}, {"skip_lines": lines[:1]}, {"header": NONE}]
        raise InputError(f"line {lines[0]} looks like a starting time, and no step.", ways=ways)


def _counts_columns(row: Row) -> bool:
    """Whether a row has 0, 1, 2 and so on, as pandas names columns."""
    numbers = [cell for cell in row if is_number(cell)]
    starts = (0, 1) if len(row) > 3 else (0,)
    counts = (numbers == [str(start + n) for n in range(len(numbers))] for start in starts)
    return len(numbers) > 2 and any(counts)


def _tops_classes(fresh: dict[int, Row]) -> bool:
    """Whether a word stands over a column of a few values that all recur."""
    return any(len(cells) > 3 and min(Counter(cells).values()) > 1 for cells in fresh.values())


def _tops_text(top: Row, fresh: dict[int, Row]) -> bool:
    """Whether a word stands over a column of capitals, or of classes."""
    if len(fresh) < len(list(filter(None, top))):
        return False
    for index, cells in fresh.items():
        if len(cells) > 1 and all(cell.isupper() for cell in cells) and not top[index].isupper():
            return not set(top[index].upper()) <= set("".join(cells))
    has_digits = any(re.search(r"\d", cell) for cell in top)
    return _tops_classes(fresh) and not has_digits and max(map(len, top)) < 30


def _pop_header(rows: dict[int, Row], given: bool) -> Row:
    line = min(rows)
    levels = [rows.pop(line)]
    while len(levels) < 4 and len(rows) > 1 and _continues_header(levels[0], list(rows.values())):
        levels.append(rows.pop(min(rows)))
    if not rows:
        raise ValueError("the table has a header but no rows.")
    names = levels[0]
    if len(levels) > 1 and (len(set(names)) < len(names) or not all(names[1:])):
        # A name that spans several columns is written over the first of them.
        spread: Iterable[str] = accumulate(names, lambda before, name: name or before)
        names = [" ".join(filter(None, parts)) for parts in zip_longest(spread, *levels[1:])]
    seen: Counter[str] = Counter()
    for place, name in enumerate(names):
        seen[name] += 1
        if name and seen[name] > 1 and not given:
            cause = f"{names.count(name)} columns have the name {name!r}."
            raise InputError(cause, ways=[{"header": line}])
        names[place] = composed(f"{name}.{seen[name] - 1}" if name and seen[name] > 1 else name)
    return names


def _continues_header(names: Row, rows: list[Row]) -> bool:
    """Whether the first row holds units, or the rest of the names: words above numbers."""
    top, *others = rows
    filled = [place for place, cell in enumerate(top) if cell]
    recurs = any(row[n : n + 1] == [top[n]] for row in others for n in filled[:50])
    if recurs or any(map(is_number, top)):
        return False
    if all(names[n : n + 1] == [""] for n in filled):
        # pandas writes the names of the index below those of the columns.
        return True
    body = others[3:9] or others[-1:]
    units = [
        n
        for n in filled
        if not is_missing(top[n]) and any(is_number(row[n]) for row in body if n < len(row))
    ]
    return len(units) >= min(len(filled), 2)


def _has_row_names(header: Row, rows: list[Row], separator: str) -> bool:
    """R's write.table gives its row names no name. A decimal comma also makes a row longer."""
    longer = all(len(row) == len(header) + 1 and row[-1] for row in rows)
    has_points = any("." in cell and is_number(cell) for cell in rows[-1])
    if separator == "," and not (has_points and all(row[0].isdecimal() for row in rows)):
        return False
    return longer and all(header) and len({row[0] for row in rows}) == len(rows)


def _decimal_mark(rows: list[Row], separator: str, header: Row) -> str:
    """A comma, if the numbers have commas that cannot mark thousands, nor part labels."""
    labels = {n for n, name in enumerate(header) if separator != ";" and role_of(name) == "label"}
    cells = [c for row in rows for n, c in enumerate(row[:200]) if n not in labels and is_number(c)]
    commas = [cell for cell in cells if "," in cell]
    if separator == "," or not commas:
        return "."
    if separator != ";" and all(re.fullmatch(GROUPED, cell) for cell in commas):
        return "."
    points = [cell for cell in cells if "." in cell]
    is_settled = any(re.search(r"\.\d{3},", cell) for row in rows for cell in row[:200])
    if points and all(re.fullmatch(GROUPED, cell) for cell in points) and not is_settled:
        raise ValueError(
            f"beside {commas[0]!r}, the point in {points[0]!r} could mark decimals or thousands. "
            "Write the numbers with no thousands separator."
        )
    return ","
