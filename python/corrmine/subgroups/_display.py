"""Results in words, for a terminal and for a notebook."""

from html import escape

from .._words import aligned, count, listing, printable
from ..rules import text_of
from ._findings import Findings, columns_in, is_part, shown_in
from ._subgroup import Subgroup, is_explained

EXPLAINED = "These differences have a plain cause, and are no claims:"
_MOST_ROWS = 50


def subject(result: Findings) -> str:
    """What was compared, as a title."""
    if result.n_pairs is not None:
        return f"Scan of {count(result.n_pairs, 'pair')} of columns with the {result.model} model"
    return result.spec.title(result.targets)


def verdict(result: Findings) -> str:
    """Whether anything was found, in one sentence."""
    found = len(result.claims)
    if found:
        what = (
            count(found, "claim")
            if result.has_kinds
            else f"{found} of {count(len(result), 'subgroup')}"
        )
        return f"{what} {'stands' if found == 1 else 'stand'} out from chance (p_adjusted < 0.05)."
    if is_part(result):
        what = "is a claim" if result.significant else "stands out from chance"
        return f"No subgroup in this part of the result {what}."
    if any(map(is_explained, result)):
        return "Nothing stands out but what the ranges or the means of the targets explain."
    if not result:
        return "No subgroup was found within the limits of this search."
    if result.correction == "bound" and not result.has_kinds:
        return "Nothing stands out from chance by a cautious bound; shuffles give a sharper test."
    return "Nothing stands out from chance: a search of noise finds subgroups like the best here."


def counted(result: Findings) -> list[str]:
    """A line for the findings that are not shown, if there are any."""
    shown = len(shown_in(result))
    hidden = count(len(result) - shown, "other subgroup" if shown else "subgroup")
    verb = "does" if len(result) == shown + 1 else "do"
    return [f"Not shown: {hidden} that {verb} not stand out."] * (shown < len(result))


def remarks(result: Findings) -> list[str]:
    """How the search was made, and what it left out."""
    source = {
        "shuffles": f"{count(result.n_permutations, 'shuffled search', 'es')}",
        "bound": "a bound over all descriptions",
        "holdout": f"the {result.settings.holdout or 0:.0%} of rows that the search did not see",
    }[result.correction]
    effort = f"{result.n_rows:,} rows, {count(result.n_evaluated, 'candidate')} scored"
    lines = [f"{effort}; p_adjusted comes from {source}." if result else f"{effort}."]
    roles = result.spec.roles
    if roles.groups:
        lines.append(f"Variances go by units of {listing(list(roles.groups))}.")
    elif roles.time:
        lines.append(f"Variances go by stretches of {roles.time}.")
    lines += filter(None, [result.dependence])
    if result.n_dropped:
        lines.append(f"Left out {count(result.n_dropped, 'row')} with {result.spec.left_out}.")
    if result.skipped:
        reasons = [f"{name} ({why})" for name, why in result.skipped.items()]
        lines.append(f"Skipped columns: {listing(reasons, most=11)}.")
    return lines + list(result.notes)


def findings_text(result: Findings) -> str:
    left, rows = _grid(result)
    table = aligned(list(zip(*rows, strict=True)), left) + _cut_off(result) if rows[1:] else []
    asides = [f"  {subgroup.sentence}" for subgroup in filter(is_explained, shown_in(result))]
    blocks = (
        [subject(result), verdict(result)],
        table,
        asides and [EXPLAINED, *asides],
        counted(result),
    )
    return "\n\n".join("\n".join(map(printable, lines)) for lines in blocks if lines)


def result_html(result: Findings) -> str:
    left, rows = _grid(result)

    def line(tag: str, row: list[str]) -> str:
        cells = (
            f'<{tag} style="text-align:{"left" if is_left else "right"}">{escape(text)}</{tag}>'
            for is_left, text in zip(left, row, strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"

    body = "".join(line("td", row) for row in rows[1:])
    table = f"<table><thead>{line('th', rows[0])}</thead><tbody>{body}</tbody></table>"
    items = [f"<li>{escape(s.sentence)}</li>" for s in filter(is_explained, shown_in(result))]
    asides = f"<p>{EXPLAINED}</p><ul>{''.join(items)}</ul>" if items else ""
    footer = "<br>".join(map(escape, _cut_off(result) + counted(result) + remarks(result)))
    # The classes keep a notebook from typesetting names such as $x$.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(subject(result))}</b><br>'
        f"{escape(verdict(result))}</p>{table if body else ''}{asides}"
        f"<p><small>{footer}</small></p></div>"
    )


def _tabled(result: Findings) -> list[Subgroup]:
    return [subgroup for subgroup in shown_in(result) if not is_explained(subgroup)]


def _grid(result: Findings) -> tuple[list[bool], list[list[str]]]:
    """Whether each printed column is flush left, and the header and rows."""
    columns = columns_in(result)
    between = [
        n for n, c in columns.items() if c.printed and n not in ("p_adjusted", "description")
    ]
    names = ["p_adjusted", *between, "description"]
    header = [name.replace("_complement", "_rest") for name in names]
    rows = [
        [*(columns[name].text(s.fields[name]) for name in names[:-1]), text_of(s.conditions, True)]
        for s in _tabled(result)[:_MOST_ROWS]
    ]
    return [columns[name].left for name in names], [header, *rows]


def _cut_off(result: Findings) -> list[str]:
    more = len(_tabled(result)) - _MOST_ROWS
    return [f"... and {more:,} more in .table"] if more > 0 else []
