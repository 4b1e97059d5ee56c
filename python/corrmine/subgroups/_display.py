"""Results in words, for a terminal and for a notebook."""

from collections.abc import Mapping
from html import escape
from typing import TYPE_CHECKING, Any

from .._words import aligned, count, listing
from ..measures import METHODS
from ._significance import ALPHA

if TYPE_CHECKING:
    from ._result import Result, Subgroup

PART = "This is a part of the result: the search found other subgroups too."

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
_MEASURES = {
    "pearson": "Pearson correlation",
    "spearman": "Spearman correlation",
    "kendall": "Kendall correlation",
    "kendall_a": "Kendall's tau-a",
    "kendall_c": "Kendall's tau-c",
    "gamma": "Goodman and Kruskal's gamma",
    "somers_d": "Somers' D",
    "somers_d_symmetric": "Symmetric Somers' D",
    "hoeffding": "Hoeffding's D",
    "distance": "Distance correlation",
    "mic": "MIC",
    "hsic": "HSIC",
    "rdc": "RDC",
    "xi": "Chatterjee's xi",
}
_PROPER = ("Pearson", "Spearman", "Kendall", "Goodman", "Somers", "Hoeffding", "Chatterjee")
_ACRONYMS = ("MIC", "HSIC", "RDC")
_STATISTICS = ("corr", "mean", "rate", "slope")


def subject(result: "Result") -> str:
    """What was compared, as a title."""
    if result.n_pairs is not None:
        return f"Scan of {count(result.n_pairs, 'pair')} of columns with the {result.model} model"
    return relation(result)


def relation(found: "Result | Subgroup") -> str:
    """The model and its targets."""
    names = target_names(found)
    if found.model in METHODS:
        return f"{_MEASURES.get(found.model, found.model)} of {listing(names)}"
    return _SUBJECTS[found.model].format(
        all=listing(names), last=names[-1], first=listing(names[:-1])
    )


def target_names(found: "Result | Subgroup") -> list[str]:
    """The targets, the last with its class where the user named one."""
    positive = found.spec.options.get("positive")
    *first, last = found.targets
    return [*first, last if positive is None else f"{last} = {positive}"]


def statistic(fields: Mapping[str, Any]) -> tuple[str, Any, Any] | None:
    """The name of the one number that a model compares, and its value on each side."""
    name = next(filter(fields.__contains__, _STATISTICS), None)
    return None if name is None else (name, *both(fields, name))


def both(fields: Mapping[str, Any], name: str) -> tuple[Any, Any]:
    """A field's value in the subgroup, and in what that is compared with."""
    return fields[name], fields.get(f"{name}_complement", fields.get(f"{name}_all"))


def amount(name: str, value: float | None) -> str:
    """A statistic as a sentence or a legend gives it."""
    if value is None:
        return "undefined"
    if name == "rate":
        return f"{value:.1%}" if value == 0 or value >= 0.001 else f"{100 * value:.2g}%"
    return f"{value:.2f}" if name == "corr" else cell(name, float(value))


def contrast(name: str, own: float | None, other: float | None) -> tuple[str, str]:
    """Both amounts, with more digits if they would otherwise read alike."""
    texts = amount(name, own), amount(name, other)
    for digits in range(3, 18):
        if texts[0] == texts[1] and own != other:
            texts = f"{own:,.{digits}g}", f"{other:,.{digits}g}"
    return texts


def sentence(subgroup: "Subgroup") -> str:
    """What a subgroup shows, for a reader who knows the table but not the method."""
    where = f"Where {subgroup.description} ({count(subgroup.size, 'row')})"
    others = "the whole table" if subgroup.spec.reference == "all" else "the other rows"
    fields, names = subgroup.fields, target_names(subgroup)
    if compared := statistic(fields):
        what = relation(subgroup)
        if not what.startswith(_PROPER + _ACRONYMS):
            what = what[0].lower() + what[1:]
        article = "" if "'" in _MEASURES.get(subgroup.model, "") else "the "
        own, other = contrast(*compared)
        text = f"{where}, {article}{what} is {own}, against {other} in {others}."
        if fields.get("reversal"):
            text += f" Its sign is opposite to the whole table's {fields['corr_all']:.2f}."
        return text
    if "coefficients" in fields:
        terms = zip(["the intercept", *names[:-1]], *both(fields, "coefficients"), strict=False)
        effects = [f"{amount('', a)} for {name} (against {amount('', b)})" for name, a, b in terms]
        response = names[-1] if subgroup.model == "regression" else f"the log-odds of {names[-1]}"
        return (
            f"{where}, the fit of {response} differs from that in {others}. "
            f"Its coefficients are {listing(effects) or 'undefined'}."
        )
    if "edges" in fields:
        own, other = (", ".join(edges) or "none" for edges in both(fields, "edges"))
        return f"{where}, the dependencies are: {own}. In {others} they are: {other}."
    if "equations" in fields:
        laws = f" The rows follow {listing(fields['equations'])}." if fields["equations"] else ""
        own, other = contrast("", *both(fields, "thickness"))
        return (
            f"{where}, {listing(names)} relate differently: the rows form a layer of "
            f"thickness {own}, against {other} in {others}.{laws}"
        )
    return f"{where}, the custom score of {listing(names)} is {amount('', subgroup.score)}."


def stands_out(subgroup: "Subgroup") -> bool:
    return subgroup.p_adjusted is not None and subgroup.p_adjusted < ALPHA


def verdict(result: "Result") -> str:
    """Whether anything was found, in one sentence."""
    found = len(result.significant)
    if not found and PART in result.notes:
        return "No subgroup in this part of the result stands out from chance."
    if not result:
        return "No subgroup was found within the limits of this search."
    if not found and result.correction == "bound":
        return "Nothing stands out from chance by a cautious bound; shuffles give a sharper test."
    if not found:
        return "Nothing stands out from chance: a search of noise finds subgroups like these."
    verb = "stands" if found == 1 else "stand"
    return (
        f"{found} of {count(len(result), 'subgroup')} {verb} out from chance (p_adjusted < 0.05)."
    )


def remarks(result: "Result") -> list[str]:
    """How the search was made, and what it left out."""
    source = {
        "shuffles": f"{count(result.n_permutations, 'shuffled search', 'es')}",
        "bound": "a conservative bound over all descriptions",
        "holdout": f"the {result.settings.holdout or 0:.0%} of rows that the search did not see",
    }[result.correction]
    effort = f"{result.n_rows:,} rows, {count(result.n_evaluated, 'candidate')} scored"
    lines = [f"{effort}; p_adjusted comes from {source}." if result else f"{effort}."]
    if result.n_dropped:
        lines.append(f"Left out {count(result.n_dropped, 'row')} with a missing target.")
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
    if name.startswith(("corr", "rate")) or (name == "score" and 0.01 <= abs(value) < 10):
        return f"{value:.3f}"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"


def findings_text(result: "Result") -> str:
    lines = [subject(result), verdict(result)]
    if result:
        lines.append("")
        names, rows = _grid(result)
        lines += aligned(list(zip(*rows, strict=True)), [name in _TEXT_COLUMNS for name in names])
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
