"""Users' text in LaTeX: it stays text, and the signs in the names of markers and units compile with pdfLaTeX."""

import re
import unicodedata

from fastmetrics.results.display import format_cell

GREEK_NAMES = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho varsigma sigma tau upsilon "
    "varphi phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
MATH_COMMANDS = dict(zip("αβγδεζηθικλμνξπρςστυφϕχψωΓΔΘΛΞΠΣΥΦΨΩ", GREEK_NAMES.split(), strict=True))
MATH_COMMANDS |= {"±": "pm", "∞": "infty", "≤": "leq", "≥": "geq", "≠": "neq", "≈": "approx"}
LIKE_LATIN = dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))
"""Greek letters for which LaTeX has no command."""
SUPERSCRIPTS = dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻", "0123456789+-", strict=True))
SUBSCRIPTS = dict(zip("₀₁₂₃₄₅₆₇₈₉₊₋", "0123456789+-", strict=True))
ROMAN_NUMERALS = "ⅠⅡⅢⅣⅤⅥⅦⅧⅨⅩⅪⅫ"

SPECIALS = str.maketrans(
    {letter: "\\" + letter for letter in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "`": r"\textasciigrave{}", '"': r"\texttt{\char34}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # after a line break they would be read as its options
    | {"\N{EN DASH}": r"\textendash{}", "\N{MINUS SIGN}": "$-$"}
    | {letter: f"$\\{name}$" for letter, name in MATH_COMMANDS.items()}
    | {letter: f"$^{{{sign}}}$" for letter, sign in SUPERSCRIPTS.items()}
    | {letter: f"$_{{{sign}}}$" for letter, sign in SUBSCRIPTS.items()}
    | {numeral: unicodedata.normalize("NFKC", numeral) for numeral in ROMAN_NUMERALS}
    | LIKE_LATIN
)


def escaped(text: str) -> str:
    text = format_cell(text).translate(SPECIALS)
    text = re.sub(r"-(?=-)|'(?=')", r"\g<0>{}", text)  # or they would join into a dash or a quotation mark
    return re.sub(r"^-(?=[\d.,]+(e[-+]\d+)?($| \$\\pm))", "$-$", text)
