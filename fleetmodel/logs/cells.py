"""Numbers and names as people and spreadsheets write them."""

from collections.abc import Mapping

import polars as pl

SWITCHES = {"true": 1.0, "on": 1.0, "yes": 1.0, "false": 0.0, "off": 0.0, "no": 0.0}
OTHER_MARK = {".": ",", ",": "."}
WITH_UNIT = r"^[-+]?[\d.,' ]*\d ?([\p{L}°%]\D*[23]?)$"
MAX_UNREADABLE_SHARE = 0.01
SPREAD = 200


def read_numbers(
    columns: Mapping[str, pl.Series], decimal: str | None, shown_elsewhere: str | None = None
) -> tuple[dict[str, pl.Series], dict[str, str]]:
    """Columns of one table, by their titles, as floats, and the unit of those that have one after every number.

    A blank or a stray word becomes null. Many unreadable numbers are an error, as they would be one kind of value,
    such as every negative one. A column that does not show its decimal mark has that of the others.
    """
    texts = {title: column.cast(pl.String) for title, column in columns.items() if is_text(column)}
    if plain := all_plain(texts, decimal or shown_elsewhere):
        columns, texts = {**columns, **plain}, {}
    texts = {title: _tidy(text) for title, text in texts.items()}
    units = {title: unit for title, text in texts.items() if (unit := _unit(text))}
    texts |= {title: texts[title].str.strip_suffix(unit).str.strip_chars_end() for title, unit in units.items()}
    votes = {title: decimal_marks(text) for title, text in texts.items()}
    shown = {mark for marks in (*votes.values(), shown_elsewhere or ()) for mark in marks}
    numbers = {}
    for title, column in columns.items():
        if title not in texts:
            if not (column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null)):
                raise ValueError(f"column {title!r} holds {column.dtype}, not numbers")
            numbers[title] = column.cast(pl.Float64)
            continue
        text = texts[title]
        mark = decimal or next(iter(votes[title] or (shown if len(shown) == 1 else ())), None)
        if mark is None and len(unclear := text.filter(text.str.contains(_grouped(",") + "$"))):
            raise ValueError(
                f"{unclear[0]!r} in column {title!r} can be read in two ways: give --decimal , or --decimal ."
            )
        numbers[title] = _parse(text, mark or ".")
        unread = column.filter(numbers[title].is_null() & _is_meant_as_number(text))
        if len(unread) > max(1, MAX_UNREADABLE_SHARE * len(text)):
            raise ValueError(
                f"column {title!r} has {len(unread)} cells like {unread[0]!r:.40}, which are not plain numbers"
            )
    return numbers, units


def as_names(column: pl.Series) -> pl.Series:
    """A number 7.0 is the name 7."""
    return (
        column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        if column.dtype.is_float()
        else column.cast(pl.String)
    )


def clean_names(column: pl.Series) -> pl.Series:
    """Names without surrounding spaces, null where blank."""
    given = column.to_frame().lazy().unique().collect().to_series().drop_nulls()  # lazily, it uses every core
    if len(damaged := given.filter(given.str.contains("\ufffd", literal=True))):
        raise ValueError(f"the name {damaged[0]!r:.40} is not UTF-8: give the encoding, such as --encoding cp1252")
    names = given.str.normalize("NFC").str.replace_all(r"[\p{Zs}]", " ").str.strip_chars(" \t\r\n\0").replace("", None)
    return column if names.equals(given) else column.replace_strict(given, names, default=None)


def decimal_marks(text: pl.Series) -> list[str]:
    """The decimal marks that these cells show beyond doubt, the commonest first. 1,234 shows none."""
    counts = {}
    for mark in ".,":
        marked = text.filter(text.str.contains(rf"^[-+]?[\d {OTHER_MARK[mark]}']*[{mark}]\d+([eE][-+]?\d+)?$"))
        counts[mark] = len(marked) - marked.str.contains(_grouped(mark) + "$").sum()
    return sorted((mark for mark in counts if counts[mark]), key=lambda mark: -counts[mark])


def is_text(column: pl.Series) -> bool:
    return isinstance(column.dtype, pl.String | pl.Categorical | pl.Enum)


def spread(column: pl.Series, size: int = SPREAD) -> pl.Series:
    """About so many cells that are not blank, from all over the column."""
    return column.drop_nulls().gather_every(max(1, column.count() // size))


def all_plain(texts: Mapping[str, pl.Series], decimal: str | None) -> dict[str, pl.Series]:
    """The quick way, for a table whose cells hold nothing but digits and one kind of decimal mark."""
    frame = pl.DataFrame({str(index): text for index, text in enumerate(texts.values())})
    cells = pl.all()
    heads = [text.head(200) for text in texts.values() if text.head(200).str.contains(",", literal=True).any()]
    if decimal == "," or (decimal is None and any(decimal_marks(head) == [","] for head in heads)):
        cells = pl.when(~cells.str.contains(".", literal=True)).then(cells.str.replace(",", ".", literal=True))
    numbers = frame.select(cells.cast(pl.Float64, strict=False).name.keep())
    return dict(zip(texts, numbers, strict=True)) if numbers.null_count().equals(frame.null_count()) else {}


def _tidy(text: pl.Series) -> pl.Series:
    if text.str.contains(r"[^!-~]").any():
        text = text.str.normalize("NFKC").str.replace("−", "-", literal=True).str.strip_chars().str.strip_chars('"')
    return text


def _unit(text: pl.Series) -> str | None:
    """As in 21.5 °C, if every number has that same unit."""
    if not text.head(200).str.contains(WITH_UNIT).any():
        return None
    units = text.filter(_is_meant_as_number(text)).str.extract(WITH_UNIT).unique()
    return units[0] if len(units) == 1 else None


def _is_meant_as_number(text: pl.Series) -> pl.Series:
    """Unlike a word, or a spreadsheet's #DIV/0!."""
    return text.str.contains(r"\d") & ~text.str.starts_with("#")


def _grouped(marks: str) -> str:
    return rf"^[-+]?[1-9]\d{{0,2}}([{marks}]\d{{3}})+"


def _parse(text: pl.Series, mark: str) -> pl.Series:
    grouping = OTHER_MARK[mark] + " '"
    cell = pl.first()
    if text.str.contains(f"[{grouping}]").any():
        grouped = cell.str.contains(_grouped(grouping) + rf"([{mark}]\d*)?$")
        plain = ~cell.str.contains(f"[{grouping}]")
        cell = pl.when(plain).then(cell).when(grouped).then(cell.str.replace_all(f"[{grouping}]", ""))
    numbers = (
        text.to_frame().select(cell.str.replace(mark, ".", literal=True)).to_series().cast(pl.Float64, strict=False)
    )
    if numbers.null_count() > text.null_count():
        numbers = numbers.fill_null(text.str.to_lowercase().replace_strict(SWITCHES, default=None))
    return numbers
