"""Results in words, for a terminal and for a notebook."""

from html import escape
from typing import TYPE_CHECKING, Any

from ..measures import METHODS

if TYPE_CHECKING:
    from ._result import Result, Subgroup

_MOST_ROWS = 50
_HIDDEN = {"z", "quality", "p_value", "ci_low", "ci_high", "p_adjusted", "description"}
_HIDDEN |= {"intercept", "intercept_complement", "edges_all", "coefficients_all"}
_TEXT_COLUMNS = {"description", "x", "y", "equations", "edges", "reversal"}
_SUBJECTS = {
    "mean": "Mean of {all}",
    "rate": "Rate of {all}",
    "slope": "Slope of {last} on {first}",
    "regression": "Regression of {last} on {first}",
    "logistic": "Logistic regression of {last} on {first}",
    "bayes_net": "Dependence structure of {all}",
    "hyperplane": "Linear equations among {all}",
    "function": "Your own score of {all}",
}


def subject(result: "Result") -> str:
    """What was compared, as a title."""
    names = list(result.targets)
    if result.n_pairs is not None:
        return f"Scan of {_count(result.n_pairs, 'pair')} of columns with the {result.model} model"
    if result.model in METHODS:
        return f"{result.model.replace('_', ' ').capitalize()} correlation of {_and(names)}"
    if (positive := result.spec.options.get("positive")) is not None:
        names[-1] += f" = {positive}"
    return _SUBJECTS[result.model].format(all=_and(names), last=names[-1], first=_and(names[:-1]))


def verdict(result: "Result") -> str:
    """Whether anything was found, in one sentence."""
    if not result:
        return "No subgroup was found within the limits of this search."
    count = len(result.significant)
    if not count:
        return "Nothing stands out from chance: a search of noise finds subgroups like these."
    verb = "stands" if count == 1 else "stand"
    return (
        f"{count} of {_count(len(result), 'subgroup')} {verb} out from chance (p_adjusted < 0.05)."
    )


def remarks(result: "Result") -> list[str]:
    """How the search was made, and what it left out."""
    source = {
        "shuffles": f"{_count(result.n_permutations, 'shuffled search', 'es')}",
        "bound": "a conservative bound over all descriptions",
        "holdout": f"the {result.settings.holdout or 0:.0%} of rows that the search did not see",
    }[result.correction]
    lines = [
        f"{result.n_rows:,} rows, {_count(result.n_evaluated, 'candidate')} scored; "
        f"p_adjusted comes from {source}."
    ]
    if result.n_dropped:
        lines.append(f"Left out {_count(result.n_dropped, 'row')} with a missing target.")
    if result.skipped:
        reasons = [f"{name} ({why})" for name, why in list(result.skipped.items())[:10]]
        more = f" and {len(result.skipped) - 10:,} more" if len(result.skipped) > 10 else ""
        lines.append(f"Skipped columns: {', '.join(reasons)}{more}.")
    return lines + list(result.notes)


def cell(name: str, value: Any) -> str:
    """One value of a result table, as it is printed."""
    if value is None:
        return "-"
    if isinstance(value, list):
        parts = [cell("", item) for item in value]
        return ("; " if name == "equations" else ", ").join(parts) or "none"
    if isinstance(value, bool):
        return "yes" if value else ""
    if isinstance(value, str):
        return value
    if isinstance(value, int):
        return f"{value:,}"
    if name.startswith("p_"):
        return "<1e-99" if value < 1e-99 else f"{value:.1e}" if value < 0.001 else f"{value:.3f}"
    if name.startswith(("corr", "rate")):
        return f"{value:.3f}"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"


def findings_text(result: "Result") -> str:
    lines = [subject(result), verdict(result)]
    if result:
        lines.append("")
        names, rows = _grid(result)
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            cells = (
                text.ljust(width) if name in _TEXT_COLUMNS else text.rjust(width)
                for name, text, width in zip(names, row, widths, strict=True)
            )
            lines.append("  ".join(cells).rstrip())
        lines += _cut_off(result)
    return "\n".join(lines)


def result_html(result: "Result") -> str:
    names, rows = _grid(result)

    def line(tag: str, row: list[str]) -> str:
        cells = (
            f'<{tag} style="text-align:{"left" if name in _TEXT_COLUMNS else "right"}">'
            f"{escape(text)}</{tag}>"
            for name, text in zip(names, row, strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"

    body = "".join(line("td", row) for row in rows[1:])
    table = f"<table><thead>{line('th', rows[0])}</thead><tbody>{body}</tbody></table>"
    footer = "<br>".join(map(escape, _cut_off(result) + remarks(result)))
    # The classes keep a notebook from typesetting names such as $x$.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(subject(result))}</b><br>'
        f"{escape(verdict(result))}</p>{table if result else ''}"
        f"<p><small>{footer}</small></p></div>"
    )


def subgroup_text(subgroup: "Subgroup") -> str:
    fields = {name: value for name, value in subgroup.fields.items() if name != "description"}
    width = max(map(len, fields))
    lines = [f"  {name:{width}}  {cell(name, value)}" for name, value in fields.items()]
    return "\n".join([f"Subgroup: {subgroup.description}", *lines])


def _grid(result: "Result") -> tuple[list[str], list[list[str]]]:
    """The names of the printed columns, and the header and rows."""

    names = ["p_adjusted", *(n for n in result.columns if n not in _HIDDEN), "description"]
    header = [name.replace("_complement", "_rest") for name in names]
    rows = [[cell(name, s.fields[name]) for name in names] for s in result[:_MOST_ROWS]]
    return names, [header, *rows]


def _cut_off(result: "Result") -> list[str]:
    more = len(result) - _MOST_ROWS
    return [f"... and {more:,} more in .table"] if more > 0 else []


def _and(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _count(number: int, noun: str, ending: str = "s") -> str:
    return f"{number:,} {noun}{'' if number == 1 else ending}"
